import { z } from 'zod';
import { basicAuth } from '../../http/message.ts';
import type { ConfigOf, Context } from './provider.ts';
import { formPost, isOk, jsonOf, parseReply } from './replies.ts';

type Config = Pick<ConfigOf<'web'>, 'authentication' | 'insecure'>;

const SERVER = 'The OAuth2 token endpoint';
const grant = z.object({ access_token: z.string().min(1) });
const refusal = z.object({ error: z.string().regex(/^\w{1,64}$/) });

export function oauth2Problem({ authentication }: Config): string | undefined {
  const { tokenUrl, clientId, clientSecret } = authentication?.oauth2 ?? {};
  const given = [tokenUrl, clientId, clientSecret].filter(Boolean).length;
  return given % 3 === 0 ? undefined : 'authentication.oauth2 needs tokenUrl, clientId and clientSecret';
}

/** The Authorization header from a client credentials grant (RFC 6749, 4.4), if one is asked for. */
export async function oauth2Headers(config: Config, context: Context): Promise<Record<string, string>> {
  const { tokenUrl, clientId = '', clientSecret = '', scopes = [] } = config.authentication?.oauth2 ?? {};
  if (!tokenUrl) return {};
  const { send, credentials } = context;
  const [id, secret] = [clientId.trim(), credentials.conceal(clientSecret.trim())];
  const form = { grant_type: 'client_credentials', ...(scopes.length > 0 && { scope: scopes.join(' ') }) };
  const target = { url: tokenUrl, insecure: config.insecure };

  // Servers take the client's credentials in a header or in the form, and nothing says which.
  const authorization = basicAuth(encodeURIComponent(id), encodeURIComponent(secret));
  const first = await send({ ...target, ...formPost(form, { authorization }) }).catch(() => undefined);
  const reply =
    first && isOk(first)
      ? first
      : await send({ ...target, ...formPost({ ...form, client_id: id, client_secret: secret }) });
  if (!isOk(reply)) {
    throw new Error(
      `${SERVER} answered ${reply.status} ${refusal.safeParse(jsonOf(reply)).data?.error ?? ''}`.trim(),
    );
  }
  return { authorization: `Bearer ${credentials.conceal(parseReply(SERVER, reply, grant).access_token)}` };
}
