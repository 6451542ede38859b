import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { withoutControls } from '../../infra/local/log-format.ts';

export type Tone = 'good' | 'busy' | 'held' | 'bad' | 'faint' | 'strong';

/** Text is only ever data: colour is a property beside it, so nothing from a cluster can pass for our own escapes. */
export type Span = string | { text: string; tone?: Tone };
export type Line = Span[];

/** More than any terminal shows of one message. */
const MAX_SPAN_LENGTH = 4000;

export const toned = (tone: Tone | undefined, text: string): Span => ({ text, tone });

export const toneOf = (span: Span): Tone | undefined => (typeof span === 'string' ? undefined : span.tone);

/** What may be printed of a span. */
export function textOf(span: Span): string {
  const text = typeof span === 'string' ? span : span.text;
  return withoutControls(text.length > MAX_SPAN_LENGTH ? `${text.slice(0, MAX_SPAN_LENGTH)}…` : text);
}

export const widthOf = (...spans: Span[]): number => stringWidth(spans.map(textOf).join(''));

export const padded = (span: Span, width: number): Line => [
  span,
  ' '.repeat(Math.max(width - widthOf(span), 0)),
];

/** Breaks at spaces where it can. */
export const wrapped = (span: Span, width: number): Span[] =>
  wrapAnsi(textOf(span), Math.max(width, 1), { hard: true })
    .split('\n')
    .map((text) => toned(toneOf(span), text));

export function clipped(span: Span, width: number): Span {
  if (widthOf(span) <= width) return span;
  const [first] = wrapAnsi(textOf(span), Math.max(width - 1, 1), { hard: true, wordWrap: false }).split('\n');
  return toned(toneOf(span), `${first}…`);
}

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

/** As in `4m10s`: the two largest units. */
export function duration(ms: number): string {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  const amounts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const parts = Object.entries(amounts).map(([unit, amount]) =>
    amount < 1 ? '' : Math.floor(amount) + unit,
  );
  const first = parts.findIndex(Boolean);
  return first < 0 ? '0s' : parts.slice(first, first + 2).join('');
}

/** In UTC, as the cluster and its logs have it, with the date only if that is not today's. */
export function clockTime(time: Date, now: Date): string {
  const [day, clock = ''] = time.toISOString().split('T');
  return `${now.toISOString().startsWith(`${day}T`) ? '' : `${day} `}${clock.slice(0, 8)}Z`;
}

/** The words as a POSIX shell must be given them. */
export const shellLine = (words: string[]): string =>
  words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');

export const timeAhead = (time: Date, now: Date): string =>
  `${clockTime(time, now)}, in ${duration(time.getTime() - now.getTime())}`;
