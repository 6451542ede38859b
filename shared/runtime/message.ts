import { z } from 'zod';
import type { ControllerEntry } from '../catalog/entry.ts';
import { possibleWatches } from '../catalog/together.ts';
import { isPathSegment } from '../kube/client.ts';
import { type Key, keySchema } from '../plan/key.ts';

/** The longest valid key is under a quarter of this. */
const MAX_BODY_LENGTH = 4096;

const messageSchema = keySchema.extend({ dueAt: z.number().optional() });

export interface Message {
  key: Key;
  /** The time that a timer or a guard was sent for, in epoch milliseconds. */
  dueAt?: number;
}

/** The key in a message body, or why the function of this name could do nothing with it. */
export function parseBody(body: string, name: string): Message | { problem: string } {
  if (body.length > MAX_BODY_LENGTH) return { problem: `the body is over ${MAX_BODY_LENGTH} characters` };
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch (error) {
    return { problem: `the body is not JSON: ${(error as Error).message}` };
  }
  const { data, error } = messageSchema.safeParse(json);
  if (error) return { problem: `the body is not a key: ${z.prettifyError(error)}` };
  const { dueAt, ...key } = data;
  return key.controller === name
    ? { key, dueAt }
    : { problem: `the key is for ${key.controller}, not ${name}` };
}

/** The same, for a key that this controller can reconcile. */
export function parseMessage(body: string, entry: ControllerEntry): Message | { problem: string } {
  const message = parseBody(body, entry.name);
  if ('problem' in message) return message;
  const { key } = message;

  // The webhook also names an object that roots may refer to.
  const referred = possibleWatches(entry)
    .filter(({ wakesReferrers, wakesNamespace }) => wakesReferrers ?? wakesNamespace)
    .map(({ kind }) => kind);
  const named = [...entry.roots, ...referred].find(({ kind }) => kind === key.kind);
  if (!named) return { problem: `the ${entry.name} controller does not reconcile the kind ${key.kind}` };
  if (!isPathSegment(key.name)) return { problem: `no object can be named "${key.name}"` };
  if (named.namespaced ? !isPathSegment(key.namespace) : key.namespace !== '') {
    return { problem: `no ${key.kind} can be in the namespace "${key.namespace}"` };
  }
  return message;
}
