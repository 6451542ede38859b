import { styleText } from 'node:util';
import { createLogUpdate } from 'log-update';
import { plainText } from '../../infra/local/log-format.ts';
import type { CanaryStep } from '../../shared/api/argo/rollout.ts';
import { clipped, textOf } from '../terminal/text.ts';
import { type DemoScene, measurementsOf, statusOf } from './scene.ts';
import { Tally } from './tally.ts';

type Style = Parameters<typeof styleText>[0];

/** What 80 columns leave beside the phase. */
const MESSAGE_WIDTH = 64;
const FRAME_MS = 100;
const PHASE_STYLES: Record<string, Style> = { Healthy: 'green', Paused: 'yellow', Degraded: 'red' };

function describeStep({ setWeight, pause, analysis }: CanaryStep): string {
  if (analysis) return 'analysis';
  return setWeight === undefined ? `pause ${pause?.duration ?? ''}`.trim() : `weight ${setWeight}%`;
}

/** A line for each measurement, by an id that stays the same. */
function readingsOf({ runs = [] }: DemoScene): [id: string, line: string][] {
  return runs.flatMap((run) =>
    measurementsOf(run).map(({ startedAt, value, phase }): [string, string] => {
      const rate = Number.parseFloat(value?.slice(1) ?? '');
      const reading = Number.isNaN(rate) ? 'no data' : `${(rate * 100).toFixed(1)}% errors`;
      return [`${run.metadata.uid} ${startedAt}`, `       Prometheus: ${reading}, so ${phase}`];
    }),
  );
}

/** Where the Rollout is, in a few words. Nothing while its status is catching up with its spec. */
function progressOf(scene: DemoScene): { phase: string; step: string; message: string } | undefined {
  const { phase, currentStepIndex = 0, abort, message = '' } = statusOf(scene) ?? {};
  if (!phase) return undefined;
  const steps = scene.rollout?.spec.strategy?.canary?.steps ?? [];
  const current = steps[currentStepIndex];
  const step = current ? `${currentStepIndex + 1}/${steps.length} ${describeStep(current)}` : 'weight 100%';
  return { phase, step: abort ? 'aborted' : step, message: plainText(message) };
}

/**
 * A line for each measurement, and each change of phase, step or shares. Below them a terminal gets a live panel, and a pipe,
 * which cannot redraw, gets a line for each change of pods too.
 */
export class Display {
  /** Asked at each frame, for the invocations so far of each function. */
  invocations: () => Record<string, number> = () => ({});
  requests = new Tally();

  readonly #started = Date.now();
  readonly #panel?: ReturnType<typeof createLogUpdate>;
  readonly #coloured: boolean;
  readonly #frames = setInterval(() => this.#draw(), FRAME_MS);
  readonly #readings = new Set<string>();
  #scene: DemoScene = { pods: {} };
  #printed = '';
  #shares = '';
  #closed = false;

  constructor(
    private readonly stream: NodeJS.WriteStream,
    env = process.env,
  ) {
    if (stream.isTTY && env.TERM !== 'dumb') this.#panel = createLogUpdate(stream, { showCursor: true });
    this.#coloured = this.#panel !== undefined && !env.NO_COLOR;
  }

  show(scene: DemoScene): void {
    this.#scene = scene;
  }

  heading(text: string): void {
    this.#draw();
    this.say(`\n${this.#paint('bold', text)}`);
  }

  say(text: string, style?: Style): void {
    this.#panel?.clear();
    this.stream.write(`${this.#paint(style, text)}\n`);
  }

  /** Leaves the last frame on the screen. */
  close(): void {
    clearInterval(this.#frames);
    this.#draw();
    this.#panel?.done();
    this.#closed = true;
  }

  #draw(): void {
    if (this.#closed) return;
    const progress = progressOf(this.#scene);
    if (!progress) return;
    const { phase, step, message } = progress;
    const versions = Object.entries(this.#scene.pods);
    const pods = versions.map(([tag, { ready, total }]) => `${tag} ${ready}/${total}`).join('  ');
    const invocations = Object.entries(this.invocations()).filter(([, count]) => count > 0);
    const paintedPhase = this.#paint(PHASE_STYLES[phase] ?? 'cyan', phase.padEnd(11));

    for (const [id, line] of readingsOf(this.#scene)) {
      if (!this.#readings.has(id)) this.say(line, 'dim');
      this.#readings.add(id);
    }
    const { steadyShares } = this.requests;
    if (steadyShares !== this.#shares) this.say(`       Requests: ${steadyShares}`, 'dim');
    this.#shares = steadyShares;
    const news = [phase, step, this.#panel ? '' : pods].join();
    if (news !== this.#printed) {
      this.#printed = news;
      const clock = `${((Date.now() - this.#started) / 1000).toFixed(1)}s`.padStart(6);
      const total = invocations.reduce((sum, [, count]) => sum + count, 0);
      this.say(`${clock} ${paintedPhase} ${step.padEnd(14)}  ${pods.padEnd(26)} invocations ${total}`);
    }

    const bars = versions.map(([tag, { ready, total }]) => {
      const bar = this.#paint('green', '●'.repeat(ready)) + this.#paint('yellow', '○'.repeat(total - ready));
      const answered = this.requests.versions.get(tag)?.answered;
      return `  ${tag.padEnd(12)} ${bar} ${ready} of ${total} ready${answered ? `, ${answered} requests` : ''}`;
    });
    this.#panel?.(
      [
        '',
        `  ${paintedPhase}  ${textOf(clipped(message, MESSAGE_WIDTH))}`,
        `  step         ${step}`,
        ...bars,
        `  requests     ${this.requests.sent} sent, ${this.requests.lost} lost`,
        `  invocations  ${invocations.map(([name, count]) => `${name} ${count}`).join(', ')}`,
      ].join('\n'),
    );
  }

  #paint(style: Style | undefined, text: string): string {
    return style && this.#coloured ? styleText(style, text, { validateStream: false }) : text;
  }
}
