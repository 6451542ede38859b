import { Pointer } from 'rfc6902/pointer.js';
import type { Write } from '../plan/controller.ts';

// A mutating webhook can accept a write and store something else. Most such changes are harmless: defaults,
// sidecars, quantities in another notation. Only the numbers that set capacity and traffic are compared.

const DECIDING_FIELD = /^(replicas|partition|weight)$|\/canary-weight$/;
/** A pod template is anybody's to change, and a status sets nothing. */
const SKIPPED_FIELDS = ['template', 'status'];

/** What the server stored in place of a number that the write asked for. Undefined if it stored them all. */
export function alterationOf(write: Write, stored: unknown): string | undefined {
  for (const [path, asked] of valuesOf(write)) {
    const [first] = differences(path, asked, path.reduce(member, stored));
    if (first) return first;
  }
  return undefined;
}

function valuesOf(write: Write): [path: string[], value: unknown][] {
  if (write.op === 'create') return [[[], write.object]];
  if (write.op === 'patch') return [[[], write.patch]];
  if (write.op !== 'edit') return [];
  return write.operations.flatMap((each) =>
    'value' in each ? [[Pointer.fromJSON(each.path).tokens.slice(1), each.value]] : [],
  );
}

const member = (parent: unknown, name: string): unknown =>
  (parent as Record<string, unknown> | null | undefined)?.[name];

function* differences(path: string[], asked: unknown, stored: unknown): Generator<string> {
  if (path.some((name) => SKIPPED_FIELDS.includes(name))) return;
  if (typeof asked === 'object' && asked !== null) {
    // Once a list has gained or lost an item, positions no longer say which item is which.
    if (Array.isArray(asked) && asked.length !== member(stored, 'length')) return;
    for (const [name, value] of Object.entries(asked)) {
      yield* differences([...path, name], value, member(stored, name));
    }
  } else if (DECIDING_FIELD.test(path.at(-1) ?? '') && typeof stored === typeof asked && stored !== asked) {
    const [wanted, got] = [asked, stored].map((value) => JSON.stringify(value));
    yield `${path.join('.')} was stored as ${got}, not the ${wanted} asked for: an admission webhook or policy changed it`;
  }
}
