import { createHash, createHmac } from 'node:crypto';
import { DateTime } from 'luxon';

const PREFIX = 'k8s-aws-v1.';
const MAX_BYTES = 4096;
const LIFETIME_MS = 15 * 60_000;
const PARAMETERS =
  /^(action|version|x-amz-(algorithm|credential|date|expires|security-token|signature|signedheaders))$/i;

/**
 * The access key id that signed a token. Throws if aws-iam-authenticator would refuse the token, or STS its
 * signature. It shares no code with the signer, and calls nothing.
 */
export function verifyToken(token: string, clusterName: string, secretKey: string): string {
  must(token.length <= MAX_BYTES, 'the token is too large');
  must(token.startsWith(PREFIX) && /^[\w-]+$/.test(token.slice(PREFIX.length)), 'not unpadded base64url');
  const url = new URL(Buffer.from(token.slice(PREFIX.length), 'base64url').toString());
  const query = url.searchParams;
  const names = [...query.keys()];
  const region = /^https:\/\/sts\.([a-z]{2}-[a-z]+-\d)\.amazonaws\.com$/.exec(url.origin)?.[1];
  must(region && url.pathname === '/', 'not the address of STS');
  must(
    new Set(names).size === names.length && names.every((name) => PARAMETERS.test(name)),
    'a bad parameter',
  );
  must(query.get('Action') === 'GetCallerIdentity', 'another action');
  must(query.get('X-Amz-SignedHeaders') === 'host;x-k8s-aws-id', 'the cluster name is not signed');
  const expires = query.get('X-Amz-Expires') ?? '';
  must(/^\d+$/.test(expires) && Number(expires) <= 900, 'a bad X-Amz-Expires');
  const date = query.get('X-Amz-Date') ?? '';
  must(Date.now() <= DateTime.fromISO(date).toMillis() + LIFETIME_MS, 'expired');

  const [accessKeyId = '', ...scope] = query.get('X-Amz-Credential')?.split('/') ?? [];
  must(scope.join('/') === `${date.slice(0, 8)}/${region}/sts/aws4_request`, 'signed for another scope');
  must(query.get('X-Amz-Signature') === signatureOf(url, clusterName, secretKey), 'a wrong signature');
  return accessKeyId;
}

/** Signature Version 4 as STS would work it out, given the header that the authenticator adds. */
export function signatureOf(url: URL, clusterName: string, secretKey: string): string {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const query = new URLSearchParams(url.search);
  query.delete('X-Amz-Signature');
  query.sort();
  const headers = `host:${url.host}\nx-k8s-aws-id:${clusterName}\n`;
  const request = ['GET', '/', query.toString(), headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
  const scope = query.get('X-Amz-Credential')!.split('/').slice(1);
  const signed = ['AWS4-HMAC-SHA256', query.get('X-Amz-Date'), scope.join('/'), sha256(request)].join('\n');
  return [...scope, signed]
    .reduce((key, part) => createHmac('sha256', key).update(part).digest(), Buffer.from(`AWS4${secretKey}`))
    .toString('hex');
}

function must(holds: unknown, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
