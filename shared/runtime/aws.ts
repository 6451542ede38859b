import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SQSClient } from '@aws-sdk/client-sqs';
import { clientConfig } from '../aws/config.ts';

// One of each for the process, so that warm invocations reuse connections. Neither calls out until it is used.
export const sqs = new SQSClient(clientConfig());
export const dynamodb = new DynamoDBClient(clientConfig());
