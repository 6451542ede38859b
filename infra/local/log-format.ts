import { stripVTControlCharacters } from 'node:util';
import type { LogLine } from './events.ts';

/** What is there for CloudWatch, and not for a terminal. */
const BOILERPLATE = /^(timestamp|service|stack|sampling_rate|xray_trace_id|cold_start|function_\w+)$/;

/** One line for a person: `12:04:31 INFO  rollout  scale the canary from 2 to 4  name=shop`. */
export function formatLog({ time, level, function: name, message, fields }: LogLine): string {
  const details = Object.entries(fields)
    .filter(([field]) => !BOILERPLATE.test(field))
    .map(([field, value]) => `${field}=${formatValue(value)}`);
  const clock = time.toTimeString().slice(0, 8);
  return plainText(`${clock} ${level.padEnd(5)} ${name.padEnd(8)} ${message}  ${details.join(' ')}`);
}

function formatValue(value: unknown): string {
  if (typeof value === 'string' && /^[^\s"]+$/.test(value)) return value;
  return JSON.stringify(value, (_, member: unknown) =>
    typeof member === 'string' ? plainText(member) : member,
  );
}

/** Anyone who can write to the cluster chooses some of our text, which must not drive the terminal or forge a line. */
export const withoutControls = (text: string): string =>
  stripVTControlCharacters(text).replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]+/gu, ' ');

export const plainText = (text: string): string => withoutControls(text).trimEnd();
