import { styleText } from 'node:util';
import { hanging } from './layout.ts';
import { clockTime, type Line, type Span, textOf, type Tone, toned, toneOf } from './text.ts';

export type Output = Pick<NodeJS.WriteStream, 'write'> &
  Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'rows' | 'on'>>;

const STYLES = {
  good: 'green',
  busy: 'cyan',
  held: 'yellow',
  bad: 'red',
  faint: 'dim',
  strong: 'bold',
} as const satisfies Record<Tone, Parameters<typeof styleText>[0]>;

/** What JSON leaves as it is and a terminal would act on. */
const UNSAFE_IN_JSON = /[\u007f-\u009f\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Something that is shown again and again as it changes. */
export interface Panel {
  show(lines: Line[]): void;
  /** Leaves the last frame behind, whole. */
  close(): void;
}

/** The only way to the user's terminal. */
export class Screen {
  /** Its reader has left, as `head` does. That is no error, and must not stop an abort halfway. */
  isUnread = false;
  readonly #out: Output;
  readonly #err: Output;
  readonly #env: NodeJS.ProcessEnv;

  constructor(out: Output = process.stdout, err: Output = process.stderr, env = process.env) {
    this.#out = out;
    this.#err = err;
    this.#env = env;
    out.on?.('error', () => (this.isUnread = true));
  }

  /** A pipe gets whole lines, for grep. */
  get width(): number {
    return widthOf(this.#out);
  }

  print(lines: Line[]): void {
    this.#out.write(`${this.#render(lines, this.#out)}\n`);
  }

  /** One sentence, wrapped. */
  say(text: string): void {
    this.print(hanging([], text, this.width));
  }

  /** For standard error, so that it never mixes with a result. */
  note(text: string): void {
    this.#aside(hanging([], toned('faint', text), widthOf(this.#err)));
  }

  /** @param command Goes below it, unwrapped, so that it can be pasted. */
  warn(text: string, command?: string): void {
    const lines = hanging([toned('held', 'warning: ')], text, widthOf(this.#err));
    this.#aside(command ? [...lines, ['  ', command]] : lines);
  }

  /** One line of a log. */
  progress(now: Date, text: Span): void {
    this.print(hanging([toned('faint', `${clockTime(now, now)} `)], text, this.width));
  }

  /** @param compact One value on one line, for a stream of them. */
  json(value: unknown, { compact = false } = {}): void {
    const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    this.#out.write(`${JSON.stringify(value, undefined, compact ? 0 : 2).replace(UNSAFE_IN_JSON, escape)}\n`);
  }

  /** A terminal is redrawn in place. A pipe gets each frame that differs from the last. */
  async panel(): Promise<Panel> {
    if (!this.#isCapable(this.#out)) return this.#appending();
    const { createLogUpdate } = await import('log-update');
    const update = createLogUpdate(this.#out as NodeJS.WriteStream, { showCursor: true });
    let last: Line[] = [];
    return {
      show: (lines) => {
        last = lines;
        // What has scrolled off the top cannot be erased.
        const room = Math.max((this.#out.rows || Infinity) - 2, 1);
        const rest = [toned('faint', `… ${lines.length - room} more lines`)];
        update(this.#render(lines.length > room + 1 ? [...lines.slice(0, room), rest] : lines, this.#out));
      },
      close: () => {
        update.clear();
        if (last.length > 0) this.print(last);
      },
    };
  }

  #appending(): Panel {
    let last: string | undefined;
    return {
      show: (lines) => {
        const frame = this.#render(lines, this.#out);
        if (frame !== last) this.#out.write(`${last === undefined ? '' : '\n'}${frame}\n`);
        last = frame;
      },
      close() {},
    };
  }

  #aside(lines: Line[]): void {
    this.#err.write(`${this.#render(lines, this.#err)}\n`);
  }

  #isCapable(output: Output): boolean {
    return Boolean(output.isTTY) && this.#env.TERM !== 'dumb';
  }

  #render(lines: Line[], output: Output): string {
    const isColoured = this.#isCapable(output) && !this.#env.NO_COLOR;
    const paint = (text: string, tone?: Tone) =>
      tone && isColoured && text.trim() ? styleText(STYLES[tone], text, { validateStream: false }) : text;
    return lines
      .map((line) => line.map((span) => paint(textOf(span), toneOf(span))))
      .map((parts) => parts.join('').trimEnd())
      .join('\n');
  }
}

const widthOf = ({ isTTY, columns }: Output): number => (isTTY && columns) || Infinity;
