import { z } from 'zod';
import type { HttpRequest } from '../../http/client.ts';
import type { Reply } from '../../http/message.ts';
import { parseWith } from '../documents.ts';
import type { PlainMessage } from '../plain.ts';
import type { Story } from '../variables.ts';

/** Trying again would not help. */
export class Undeliverable extends Error {}

/** The service has asked us to come back later. */
export class RateLimited extends Error {
  readonly seconds: number;

  constructor(message: string, seconds: number) {
    super(message);
    this.seconds = seconds;
  }
}

/** One message, rendered. */
export interface Letter {
  /** The same on every try. */
  id: string;
  trigger: string;
  recipient: string;
  message?: unknown;
  /** The service's own part of the templates. */
  part?: unknown;
  /** The same, for a field that is not in the service's markup. */
  unescapedPart(): unknown;
  story: Story;
  /** For what the templates leave out. It is not escaped. */
  plain: PlainMessage;
  /** There is no template. */
  isPlain: boolean;
}

/** What a service can reach. */
export interface Post {
  /** Obeys `outbound`. */
  send(request: HttpRequest): Promise<Reply>;
  /** The address to dial for a host, if `outbound` allows it. */
  resolve(host: string, port: number): Promise<{ address: string; port: number }>;
  /** Notes that outlive the invocation, private to one setup and service. */
  recall(name: string): Promise<unknown>;
  remember(name: string, value: object): Promise<void>;
  signal: AbortSignal;
  now(): Date;
}

/** One kind of service. Any error but `Undeliverable` is tried again. */
export interface Messenger<Options, Content> {
  options: z.ZodType<Options>;
  /** Keeps the cluster's text from being read as the service's markup. */
  escape?(text: string, options: Options): string;
  address(options: Options, recipient: string): string;
  /** Pure. */
  compose(letter: Letter, options: Options): Content;
  deliver(content: Content, options: Options, post: Post): Promise<void>;
}

export const messenger = <Options, Content>(given: Messenger<Options, Content>) => given;

/** YAML may have made a number of it. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
export const optionalText = text.optional();

export const jsonText = z.string().transform((source, context): unknown => {
  try {
    return JSON.parse(source);
  } catch {
    // The parser's own words would quote the text, which may hold a secret.
    return context.addIssue('is not JSON once it is rendered');
  }
});

export function read<T>(schema: z.ZodType<T>, value: unknown, what = 'the template'): T {
  const parsed = parseWith(schema, value);
  if (!parsed.ok) throw new Undeliverable(`${what}: ${parsed.problem}`);
  return parsed.value;
}

export const messageIn = ({ message }: Letter): string => read(optionalText, message) ?? '';

export function entryFor(table: Record<string, string>, recipient: string, field: string): string {
  const found = Object.hasOwn(table, recipient) && table[recipient];
  if (!found) throw new Undeliverable(`the service's ${field} has no entry for ${JSON.stringify(recipient)}`);
  return found;
}

export function cut(whole: string, most: number): string {
  const characters = Array.from(whole);
  return characters.length > most ? `${characters.slice(0, most - 3).join('')}...` : whole;
}

export const asJson = (body: unknown, headers: Record<string, string> = {}) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
  body: JSON.stringify(body),
});

export const jsonIn = ({ body }: Reply): unknown => jsonText.safeParse(body.toString()).data;

/** Gives the reply if it is a success. `Retry-After` is in seconds, or a date. */
export function accepted(reply: Reply, now: Date): Reply {
  const { status, headers, body } = reply;
  if (status >= 200 && status < 300) return reply;
  const message = `it answered ${status}: ${cut(body.toString().trim(), 200)}`;
  const after = headers['retry-after'] ?? '';
  const seconds = /^\d+$/.test(after) ? Number(after) : (Date.parse(after) - now.getTime()) / 1000;
  if (seconds >= 0) throw new RateLimited(message, seconds);
  throw status >= 500 || status === 408 || status === 429 ? new Error(message) : new Undeliverable(message);
}
