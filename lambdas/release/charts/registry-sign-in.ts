import { unescape } from 'node:querystring';
import { z } from 'zod';
import { basicAuth } from '../../../shared/http/message.ts';
import { fetchFailure, type Get, readJson } from './download.ts';

/** Over IPv4, and dual-stack. Each has a FIPS form. */
const ECR_HOSTS = [
  /^\d{12}\.dkr\.ecr(?:-fips)?\.([a-z\d-]+)\.amazonaws\.com(?:\.cn)?$/,
  /^\d{12}\.dkr-ecr(?:-fips)?\.([a-z\d-]+)\.on\.(?:aws|amazonwebservices\.com\.cn)$/,
];

const tokenSchema = z.union([
  z.object({ token: z.string().min(1) }).transform(({ token }) => token),
  z.object({ access_token: z.string().min(1) }).transform(({ access_token }) => access_token),
]);

/** Answers a registry's first challenge, and sends that answer with each later request. */
export function signedIn(registry: URL, repository: string, get: Get): Get {
  let answer: Record<string, string> | undefined;
  return async (url, options = {}) => {
    const attempt = () => get(url, { ...options, headers: { ...options.headers, ...answer } });
    const reply = await attempt();
    if (reply.status !== 401 || answer) return reply;
    const challenge = reply.headers['www-authenticate'] ?? '';
    const basic = await credentialsFor(registry);
    answer = /^bearer /i.test(challenge) ? await fetchToken(challenge, repository, basic, get) : basic;
    return answer ? attempt() : reply;
  };
}

async function credentialsFor({ username, password, host }: URL) {
  if (username) return { authorization: basicAuth(unescape(username), unescape(password)) };
  const [region] = ECR_HOSTS.flatMap((pattern) => pattern.exec(host)?.[1] ?? []);
  if (!region) return undefined;
  const { ecrToken } = await import('./ecr.ts');
  return { authorization: `Basic ${await ecrToken(region, host.includes('ecr-fips.'))}` };
}

async function fetchToken(
  challenge: string,
  repository: string,
  headers: Record<string, string> | undefined,
  get: Get,
) {
  const parameter = (name: string) => new RegExp(`[ ,]${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  if (!URL.canParse(parameter('realm')))
    throw fetchFailure('the registry asks for a token, but names no realm');
  const url = new URL(parameter('realm'));
  if (headers && url.protocol !== 'https:') {
    throw fetchFailure(`the registry wants the credentials sent to ${url.origin}, which is not https`);
  }
  if (parameter('service')) url.searchParams.set('service', parameter('service'));
  url.searchParams.set('scope', `repository:${repository}:pull`);
  return { authorization: `Bearer ${readJson(tokenSchema, await get(url, { headers }), url, 'a token')}` };
}
