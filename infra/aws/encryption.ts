import { PolicyStatement, type Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { ArnFormat, Stack } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';

/** These use the key with their caller's rights. Logs may: AWS's own policy for a writer of logs allows for it. */
const SERVICES = ['dynamodb', 'logs', 'sqs'];

export const KEY_ACTIONS = ['kms:Decrypt', 'kms:DescribeKey', 'kms:GenerateDataKey'];

/** Only through those services: the role cannot call KMS itself. */
export function allowKeyUse(role: Role, key: IKey): void {
  const { region } = Stack.of(role);
  role.addToPolicy(
    new PolicyStatement({
      actions: KEY_ACTIONS,
      resources: [key.keyArn],
      conditions: {
        StringEquals: { 'kms:ViaService': SERVICES.map((service) => `${service}.${region}.amazonaws.com`) },
      },
    }),
  );
}

/** CloudWatch Logs also uses a key in its own name, so the key's policy must admit it. An imported key is not changed. */
export function admitLogs(scope: Construct, key: IKey): void {
  const stack = Stack.of(scope);
  // Naming our log groups would make the key and the groups depend on each other.
  const logGroups = stack.formatArn({
    service: 'logs',
    resource: 'log-group',
    resourceName: '*',
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  key.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal(`logs.${stack.region}.amazonaws.com`)],
      actions: ['kms:Encrypt', 'kms:Decrypt', 'kms:ReEncrypt*', 'kms:GenerateDataKey*', 'kms:DescribeKey'],
      resources: ['*'],
      conditions: { ArnLike: { 'kms:EncryptionContext:aws:logs:arn': logGroups } },
    }),
  );
}
