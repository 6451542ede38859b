// The Warning Events that the runtime records for every controller.

import { unknownFieldsOf } from '../api/parse.ts';
import type { Controller, Notice, Refusal, Write } from '../plan/controller.ts';
import type { Seen } from './reads.ts';
import { eventAbout } from '../plan/writes.ts';

/** Recorded once for each generation of the object. */
const warning = ({ kind, object }: Seen, reason: string, message: string): Notice => ({
  ...eventAbout(kind, object, { type: 'Warning', reason, message }),
  id: `${reason} ${object.metadata.generation} ${message}`,
});

export const unknownFieldWarnings = (seen: Seen[], schemas: Controller<unknown>['schemas'] = []): Notice[] =>
  seen.flatMap((each) => {
    const schema = schemas.find(({ kind }) => kind === each.kind)?.schema;
    const unknown = schema ? unknownFieldsOf(schema, each.object) : [];
    return unknown.length > 0 ? [warning(each, 'FieldsIgnored', unknown.join('; '))] : [];
  });

/** Takes the place of the write's own Events, which would tell of the number that was asked for. */
export function alteredWarning(root: Seen, { target, cluster }: Write, { message }: Refusal): Notice {
  const place = cluster === undefined ? '' : ` in ${cluster}`;
  return warning(root, 'WriteAltered', `${target.kind.kind} ${target.name}${place}: ${message}`);
}

export const backstopWarning = (root: Seen, { message }: Refusal): Notice =>
  warning(root, 'ChurnStopped', message);
