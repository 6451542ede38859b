import type { RunnerEvents } from '../../infra/local/events.ts';

/** What Lambda logs around each invocation, and one line of embedded metrics. */
const LOG_BYTES_PER_INVOCATION = 700;
/** Lambda's poller receives and deletes each message. */
const POLLER_REQUESTS = 2;

/** What AWS charges for, audit events aside. */
export interface Usage {
  /** By function. */
  invocations: Record<string, number>;
  milliseconds: Record<string, number>;
  sqsRequests: number;
  tableWrites: number;
  tableReads: number;
  events: number;
  logBytes: number;
  /** The metric series that got a value. */
  series: Set<string>;
}

const nothing = (): Usage => ({
  invocations: {},
  milliseconds: {},
  sqsRequests: 0,
  tableWrites: 0,
  tableReads: 0,
  events: 0,
  logBytes: 0,
  series: new Set(),
});

const COUNTED_AS = {
  'sqs:SendMessage': 'sqsRequests',
  'dynamodb:UpdateItem': 'tableWrites',
  'dynamodb:GetItem': 'tableReads',
  'events:PutEvents': 'events',
};

export class Meter {
  #usage = nothing();
  readonly #unpriced = new Set<string>();

  constructor(events: RunnerEvents) {
    const started = new Map<string, number>();
    events.on('invoked', ({ id }) => started.set(id, performance.now()));
    events.on('finished', ({ id, function: name, event }) => {
      const usage = this.#usage;
      usage.invocations[name] = (usage.invocations[name] ?? 0) + 1;
      usage.milliseconds[name] = (usage.milliseconds[name] ?? 0) + performance.now() - started.get(id)!;
      usage.logBytes += LOG_BYTES_PER_INVOCATION;
      if ('Records' in (event as object)) usage.sqsRequests += POLLER_REQUESTS;
      started.delete(id);
    });
    events.on('log', (line) => (this.#usage.logBytes += JSON.stringify(line).length));
    events.on('metric', ({ name, dimensions }) => this.#usage.series.add(`${dimensions.service} ${name}`));
  }

  /** Never throws, which would fail the call itself. */
  called(name: string, action: string): void {
    // Checkpoints go by the clock, and not by the work that is being measured.
    if (name === 'watcher' && action.startsWith('dynamodb:')) return;
    // It reads up to 100 rows, at half a unit each.
    if (action === 'dynamodb:BatchGetItem') this.#usage.tableReads += 50;
    else if (COUNTED_AS[action]) this.#usage[COUNTED_AS[action]]++;
    else this.#unpriced.add(`${action} by ${name}`);
  }

  /** The usage since the last reading. */
  read(): Usage {
    if (this.#unpriced.size > 0) throw new Error(`There is no price for ${[...this.#unpriced].join(', ')}`);
    const usage = this.#usage;
    this.#usage = nothing();
    return usage;
  }
}
