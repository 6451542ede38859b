import type { RunnerEvents } from '../../infra/local/events.ts';

/** What Lambda logs around each invocation, and one line of embedded metrics. */
const LOG_BYTES_PER_INVOCATION = 700;
/** Lambda's poller receives and deletes each message. */
const POLLER_REQUESTS = 2;

/** What AWS charges for. */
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

  called(name: string, action: string): void {
    if (!COUNTED_AS[action]) throw new Error(`${name} called ${action}, which has no price`);
    this.#usage[COUNTED_AS[action]]++;
  }

  /** The usage since the last reading. */
  read(): Usage {
    const usage = this.#usage;
    this.#usage = nothing();
    return usage;
  }
}
