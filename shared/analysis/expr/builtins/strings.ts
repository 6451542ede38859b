import { z } from 'zod';
import { fail } from '../error.ts';
import { checkSize, type Meter } from '../limits.ts';
import { print, printJson } from '../print.ts';
import { kindOf, type Value } from '../value.ts';
import { define } from './signature.ts';

/** At most `most` pieces, the last holding the rest; a negative `most` is no limit. An empty separator splits characters. */
function split(text: string, separator: string, most: bigint, meter: Meter): string[] {
  meter.search(text, separator);
  if (most === 0n) return [];
  const pieces = separator === '' ? Array.from(text) : text.split(separator);
  if (most > 0n && most < pieces.length) pieces.push(pieces.splice(Number(most) - 1).join(separator));
  return pieces;
}

function join(pieces: readonly string[], glue: string): string {
  checkSize(pieces.reduce((size, piece) => size + glue.length + piece.length, -glue.length));
  return pieces.join(glue);
}

function trim(text: string, drops: (character: string) => boolean): string {
  const characters = Array.from(text);
  const keeps = (character: string) => !drops(character);
  return characters.slice(characters.findIndex(keeps), characters.findLastIndex(keeps) + 1).join('');
}

/** Go maps one character to one, so `ß` stays as it is. */
const recase = (change: (character: string) => string) =>
  define(['string'], 'string', ([text], { meter }) => {
    meter.spend(text.length);
    return text.replace(/./gsu, (old) => (change(old).length === old.length ? change(old) : old));
  });

const byteOffset = (find: (text: string, part: string) => number) =>
  define(['string', 'string'], 'int', ([text, part], { meter }) => {
    meter.search(text, part);
    const index = find(text, part);
    return BigInt(index < 0 ? index : Buffer.byteLength(text.slice(0, index)));
  });

const arrayOfStrings = () => ({ kind: 'array', item: { kind: 'string' } }) as const;

export const strings = {
  string: define(['any'], 'string', ([value]) => print(value)),
  trim: define(['string', 'string?'], 'string', ([text, characters], { meter }) => {
    meter.spend(text.length);
    const unwanted = new Set(characters);
    return trim(text, (one) => (characters === undefined ? /\p{White_Space}/u.test(one) : unwanted.has(one)));
  }),
  trimPrefix: define(['string', 'string?'], 'string', ([text, prefix = ' ']) =>
    text.startsWith(prefix) ? text.slice(prefix.length) : text,
  ),
  trimSuffix: define(['string', 'string?'], 'string', ([text, suffix = ' ']) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  upper: recase((character) => character.toUpperCase()),
  lower: recase((character) => character.toLowerCase()),
  split: define(['string', 'string', 'int?'], arrayOfStrings, ([text, separator, most = -1n], { meter }) =>
    split(text, separator, most, meter),
  ),
  splitAfter: define(
    ['string', 'string', 'int?'],
    arrayOfStrings,
    ([text, separator, most = -1n], { meter }) =>
      split(text, separator, most, meter).map((piece, i, all) =>
        i < all.length - 1 ? piece + separator : piece,
      ),
  ),
  replace: define(
    ['string', 'string', 'string', 'int?'],
    'string',
    ([text, old, fresh, times = -1n], { meter }) => {
      meter.search(text, old);
      const pieces = old === '' ? ['', ...Array.from(text), ''] : text.split(old);
      meter.spend(pieces.length);
      if (times >= 0n && times < pieces.length) pieces.push(pieces.splice(Number(times)).join(old));
      return join(pieces, fresh);
    },
  ),
  repeat: define(['string', 'int'], 'string', ([text, times]) => {
    if (times < 0n) fail(`cannot repeat ${times} times`);
    checkSize(BigInt(text.length || 1) * times);
    return text.repeat(Number(times));
  }),
  join: define(['array', 'string?'], 'string', ([items, glue = '']) =>
    join(
      items.map((item) => (typeof item === 'string' ? item : fail(`cannot join ${kindOf(item)}`))),
      glue,
    ),
  ),
  indexOf: byteOffset((text, part) => text.indexOf(part)),
  lastIndexOf: byteOffset((text, part) => text.lastIndexOf(part)),
  hasPrefix: define(['string', 'string'], 'bool', ([text, prefix]) => text.startsWith(prefix)),
  hasSuffix: define(['string', 'string'], 'bool', ([text, suffix]) => text.endsWith(suffix)),
  toJSON: define(['any'], 'string', ([value]) => printJson(value)),
  fromJSON: define(['string'], 'any', ([text], { meter }) => {
    meter.spend(text.length / 2);
    try {
      return JSON.parse(text) as Value;
    } catch {
      return fail('the text is not JSON');
    }
  }),
  toBase64: define(['string'], 'string', ([text]) => Buffer.from(text).toString('base64')),
  fromBase64: define(['string'], 'string', ([text]) => {
    const valid = z.base64().safeParse(text.replace(/[\r\n]/g, '')).success;
    return valid ? Buffer.from(text, 'base64').toString() : fail('the text is not base64');
  }),
};
