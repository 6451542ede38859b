import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { clientConfig, READER_ROLE_VARIABLE } from './config.ts';

/** For clients that read the cluster's account. Undefined, so the function's own, when that is this account. */
export function readerCredentials(): ReturnType<typeof fromTemporaryCredentials> | undefined {
  const RoleArn = process.env[READER_ROLE_VARIABLE];
  if (!RoleArn) return undefined;
  return fromTemporaryCredentials({
    params: { RoleArn, RoleSessionName: 'towpath' },
    clientConfig: clientConfig(),
  });
}
