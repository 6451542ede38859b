import { z } from 'zod';
import { objectLimits, pathDeeperThan } from '../../api/parse.ts';
import type { HttpRequest } from '../../http/client.ts';
import type { Reply } from '../../http/message.ts';

const MAX_QUOTED_LENGTH = 1000;

export const jsonPost = (body: unknown, headers: Record<string, string> = {}): Omit<HttpRequest, 'url'> => ({
  method: 'POST',
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});

export const formPost = (form: Record<string, string>, headers: Record<string, string> = {}) => ({
  method: 'POST',
  headers: { ...headers, 'content-type': 'application/x-www-form-urlencoded' },
  body: new URLSearchParams(form).toString(),
});

/** A template's headers. Of two with one name, the later wins. */
export const headersOf = (list: { key: string; value: string }[] = []): Record<string, string> =>
  Object.fromEntries(list.map(({ key, value }) => [key.toLowerCase(), value]));

export const isOk = ({ status }: Reply): boolean => status >= 200 && status < 300;

export const textOf = ({ body }: Reply): string => new TextDecoder().decode(body);

/** Whole or not at all: a cut could leave half of a secret, which masking would then miss. */
export const quoted = (text: string): string =>
  text.length > MAX_QUOTED_LENGTH
    ? `a message of ${text.length} characters`
    : text.trim() || 'no reason given';

export function checkOk(server: string, reply: Reply): void {
  if (!isOk(reply)) throw new Error(`${server} answered ${reply.status}: ${quoted(textOf(reply))}`);
}

/** Undefined when the body is not JSON. */
export function jsonOf(reply: Reply): unknown {
  let value: unknown;
  try {
    value = JSON.parse(textOf(reply));
  } catch {
    return undefined;
  }
  if (!pathDeeperThan(objectLimits.depth, value)) return value;
  throw new Error(`The reply is nested more than ${objectLimits.depth} levels deep`);
}

export function parseReply<T>(server: string, reply: Reply, schema: z.ZodType<T>): T {
  checkOk(server, reply);
  const json = jsonOf(reply);
  if (json === undefined) throw new Error(`The reply from ${server} is not JSON`);
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const { path = [], message } = parsed.error.issues[0] ?? {};
  throw new Error(`Unexpected reply from ${server}, at ${z.core.toDotPath(['$', ...path])}: ${message}`);
}

/** GraphQL reports errors with status 200, sometimes beside partial data. */
export function graphQlData<T>(server: string, reply: Reply, data: z.ZodType<T>): T {
  const envelope = z.object({ errors: z.array(z.object({ message: z.string() })).nullish() });
  const { errors } = parseReply(server, reply, envelope);
  if (errors?.length) throw queryError(server, errors.map(({ message }) => message).join('; '));
  return parseReply(server, reply, z.object({ data })).data;
}

export const queryError = (server: string, message: string): Error =>
  new Error(`${server} could not run the query: ${quoted(message)}`);

export const noData = (server: string): Error => new Error(`${server} returned no data for the query`);
