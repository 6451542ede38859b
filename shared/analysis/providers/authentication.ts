import { z } from 'zod';
import { basicAuth } from '../../http/message.ts';
import type { ConfigOf, ProviderContext } from './provider.ts';
import { formPost, isOk, jsonOf, parseReply } from './replies.ts';

type Config = Pick<ConfigOf<'web'>, 'authentication' | 'insecure'>;

const SERVER = 'The OAuth2 token endpoint';
const grant = z.object({ access_token: z.string().min(1) });
const refusal = z.object({ error: z.string().regex(/^\w{1,64}$/) });

export function authenticationProblem({ authentication }: Config): string | undefined {
  const { username, password } = authentication?.basicAuth ?? {};
  if (!username !== !password) return 'authentication.basicAuth needs username and password';
  const { tokenUrl, clientId, clientSecret } = authentication?.oauth2 ?? {};
  const given = [tokenUrl, clientId, clientSecret].filter(Boolean).length;
  return given % 3 === 0 ? undefined : 'authentication.oauth2 needs tokenUrl, clientId and clientSecret';
}

export const wantsSigv4 = ({ authentication }: Config): boolean =>
  Object.values(authentication?.sigv4 ?? {}).some(Boolean);

/** The Authorization header, if one is asked for. OAuth2 outranks basic authentication, as in Argo. */
export async function authorizationFor(
  config: Config,
  context: ProviderContext,
): Promise<Record<string, string>> {
  const { oauth2, basicAuth: { username = '', password } = {} } = config.authentication ?? {};
  if (oauth2?.tokenUrl) return { authorization: `Bearer ${await grantedToken(config, context)}` };
  if (!password) return {};
  const authorization = basicAuth(username.trim(), context.credentials.conceal(password.trim()));
  context.credentials.conceal(authorization.slice('Basic '.length));
  return { authorization };
}

/** From a client credentials grant (RFC 6749, 4.4). */
async function grantedToken(config: Config, context: ProviderContext): Promise<string> {
  const {
    tokenUrl = '',
    clientId = '',
    clientSecret = '',
    scopes = [],
  } = config.authentication?.oauth2 ?? {};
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
  return credentials.conceal(parseReply(SERVER, reply, grant).access_token);
}
