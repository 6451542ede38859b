import { X509Certificate } from 'node:crypto';
import type { RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import { SKIP_TLS_ANNOTATION } from '../api/shipper/cluster.ts';
import type { NewMeta } from '../kube/object.ts';

export interface MemberSecret {
  metadata: NewMeta;
  /** In base64. */
  data?: Record<string, string>;
}

/** What a Secret signs in with. Errors end up in status, so they name keys and never quote a value. */
export function credentialsIn({ metadata, data = {} }: MemberSecret): RequestOptions {
  const read = (key: string) => (data[key] ? Buffer.from(data[key], 'base64').toString().trim() : undefined);
  const fault = (what: string) => new Error(`The Secret ${metadata.namespace}/${metadata.name} ${what}`);

  function certificate(key: string): string | undefined {
    const pem = read(key);
    try {
      return pem && new X509Certificate(pem).raw.length > 0 ? pem : undefined;
    } catch {
      throw fault(`has a ${key} that is not a PEM certificate`);
    }
  }

  const token = read('token');
  if (token !== undefined) {
    if (!/^[!-~]+$/.test(token)) throw fault('has a token that is not one word of ASCII');
    const ca = certificate('ca.crt');
    if (!ca) throw fault('has a token but no ca.crt');
    return { ca, headers: { authorization: `Bearer ${token}` } };
  }

  const [cert, key] = [certificate('tls.crt'), read('tls.key')];
  if (!cert || !key) throw fault('needs token and ca.crt, or tls.crt and tls.key');
  try {
    createSecureContext({ cert, key });
  } catch {
    throw fault('has a tls.key that is not the unencrypted PEM key of its tls.crt');
  }
  const skipsCheck = /^(1|t|true)$/i.test(metadata.annotations?.[SKIP_TLS_ANNOTATION] ?? '');
  return { cert, key, ca: certificate('tls.ca'), rejectUnauthorized: !skipsCheck };
}
