import type { IKey } from 'aws-cdk-lib/aws-kms';
import { FunctionUrlAuthType } from 'aws-cdk-lib/aws-lambda';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Duration, Validations } from 'aws-cdk-lib/core';
import { WEBHOOK_SECRET_LENGTH, WEBHOOK_SECRET_VARIABLE } from '../../shared/install/webhook-secret.ts';
import type { Functions, TowpathFunction } from './function.ts';

/** Enough for every attempt at SQS. A write stops waiting long before. */
const TIMEOUT = Duration.seconds(20);

export interface WebhookIntake {
  handler: TowpathFunction;
  /** Ends in a slash. The address to register is this and then the secret. */
  url: string;
  secretArn: string;
  /**
   * Puts the secret in a function's environment, for `readWebhookSecret`. CloudFormation resolves it on deploy,
   * so the template holds only a reference, and no write waits for a lookup.
   */
  shareSecretWith(reader: TowpathFunction): void;
}

/** The API server cannot sign a request, so the URL is public. Never admit this function to the cluster. */
export function addWebhook(functions: Functions, queueArns: string[], encryptionKey?: IKey): WebhookIntake {
  // Writes wait for its cold start, which more memory shortens. It stays out of the VPC, as it needs only SQS.
  const handler = functions.add('webhook', { timeout: TIMEOUT, memorySize: 1024, placement: undefined });
  handler.allow(['sqs:SendMessage'], queueArns);

  const secret = new Secret(handler, 'Path', {
    description: "The path of Towpath's webhook URL",
    generateSecretString: { passwordLength: WEBHOOK_SECRET_LENGTH, excludePunctuation: true },
    encryptionKey,
  });
  Validations.of(secret).acknowledge({
    id: 'AwsSolutions-SMG4',
    reason:
      'It is read only on deploy, so rotation would have no effect. It can ask for a reconcile, and no more',
  });
  const shareSecretWith = (reader: TowpathFunction) =>
    void reader.function.addEnvironment(WEBHOOK_SECRET_VARIABLE, secret.secretValue.unsafeUnwrap());
  shareSecretWith(handler);

  const { url } = handler.function.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
  return { handler, url, secretArn: secret.secretArn, shareSecretWith };
}
