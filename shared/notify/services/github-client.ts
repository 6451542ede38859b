import { sign } from 'node:crypto';
import { z } from 'zod';
import { endpoint } from '../../http/message.ts';
import { caseless } from '../documents.ts';
import {
  accepted,
  asJson,
  jsonIn,
  optionalText,
  type Post,
  RateLimited,
  read,
  text,
  Undeliverable,
} from './service.ts';

/** GitHub's advice for a secondary limit that names no time. */
const SECONDARY_LIMIT_SECONDS = 60;

export const githubOptions = caseless({
  appID: text,
  installationID: text,
  privateKey: text,
  enterpriseBaseURL: optionalText,
});
type GithubOptions = z.infer<typeof githubOptions>;

export const githubAddress = ({ enterpriseBaseURL: base }: GithubOptions): string =>
  base ? `${base.replace(/(\/api\/v3)?\/*$/, '')}/api/v3` : 'https://api.github.com';

/** It dates from a minute ago, for clock skew, and may last ten at most. */
function appToken({ appID, privateKey }: GithubOptions, now: Date): string {
  const iat = Math.floor(now.getTime() / 1000) - 60;
  const signed = [
    { alg: 'RS256', typ: 'JWT' },
    { iat, exp: iat + 300, iss: appID.trim() },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  try {
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  } catch {
    throw new Undeliverable("the service's privateKey is not an RSA key in PEM");
  }
}

export interface GithubRequest {
  path: string;
  query?: Record<string, string>;
  /** With one, the method is POST unless it is given. */
  body?: object;
  method?: string;
}

/** Signs in as the app's installation, and gives a way to call the REST API as it. */
export async function signInToGithub(options: GithubOptions, post: Post) {
  async function call(token: string, { path, query = {}, body, method }: GithubRequest): Promise<unknown> {
    const headers = { authorization: `Bearer ${token}`, accept: 'application/vnd.github+json' };
    const url = endpoint(githubAddress(options), path, Object.entries(query));
    const reply = await post.send({
      url,
      headers,
      ...(body && asJson(body, headers)),
      ...(method && { method }),
    });
    if ([403, 429].includes(reply.status) && !reply.headers['retry-after']) {
      const reset = Number(reply.headers['x-ratelimit-reset']) - post.now().getTime() / 1000;
      if (reply.headers['x-ratelimit-remaining'] === '0')
        throw new RateLimited('its rate limit is used up', reset || 0);
      if (/rate limit/i.test(reply.body.toString()))
        throw new RateLimited('it is limiting us', SECONDARY_LIMIT_SECONDS);
    }
    return jsonIn(accepted(reply, post.now()));
  }

  const path = `/app/installations/${encodeURIComponent(options.installationID.trim())}/access_tokens`;
  const granted = await call(appToken(options, post.now()), { path, body: {} });
  const { token } = read(z.object({ token: z.string() }), granted, "GitHub's reply");
  return (request: GithubRequest) => call(token, request);
}
