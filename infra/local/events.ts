import type { EventEmitter } from 'node:events';
import { z } from 'zod';
import type { InvocationOutcome } from './worker.ts';

export interface LogLine {
  function: string;
  time: Date;
  /** DEBUG, INFO, WARN or ERROR. */
  level: string;
  message: string;
  /** The rest of a structured line. */
  fields: Record<string, unknown>;
}

/** One metric of a line in CloudWatch's embedded metric format. */
export interface EmittedMetric {
  namespace: string;
  name: string;
  unit: string;
  dimensions: Record<string, string>;
  values: number[];
}

export interface Invocation {
  function: string;
  id: string;
  event: unknown;
}

/** An EventBridge event, as a rule sees it. */
export interface BusEvent {
  id: string;
  source: string;
  'detail-type': string;
  account: string;
  region: string;
  time: string;
  detail: unknown;
}

export type RunnerEvents = EventEmitter<{
  log: [LogLine];
  metric: [EmittedMetric];
  published: [BusEvent];
  invoked: [Invocation];
  finished: [Invocation & { outcome: InvocationOutcome }];
}>;

const logSchema = z.looseObject({ level: z.string(), message: z.string() });
const dimensionSchema = z.string().min(1).max(1024);
const valuesSchema = z.union([z.number(), z.array(z.number()).max(100)]);
/** With CloudWatch's limits, past which it takes no metric from a line. */
const emfSchema = z
  .looseObject({
    _aws: z.object({
      Timestamp: z.int(),
      CloudWatchMetrics: z.array(
        z.object({
          Namespace: z.string().min(1),
          Dimensions: z.array(z.array(z.string()).max(30)),
          Metrics: z.array(z.object({ Name: z.string(), Unit: z.string().default('None') })).max(100),
        }),
      ),
    }),
  })
  .refine((line) =>
    line._aws.CloudWatchMetrics.every(
      ({ Dimensions, Metrics }) =>
        Dimensions.flat().every((name) => dimensionSchema.safeParse(line[name]).success) &&
        Metrics.every(({ Name }) => valuesSchema.safeParse(line[Name]).success),
    ),
  );

/** Does with a line of a function's output what CloudWatch would: takes metrics from it, or logs it. */
export function reportLine(events: RunnerEvents, functionName: string, text: string): void {
  const json = parseJson(text);
  const emf = emfSchema.safeParse(json).data;
  if (emf) {
    for (const metric of metricsIn(emf)) events.emit('metric', metric);
  } else if (text.trim()) {
    // Functions log only JSON, so anything else is Node reporting trouble.
    const { level, message, ...fields } = logSchema.safeParse(json).data ?? { level: 'WARN', message: text };
    events.emit('log', { function: functionName, time: new Date(), level, message, fields });
  }
}

const metricsIn = (line: z.infer<typeof emfSchema>): EmittedMetric[] =>
  line._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) =>
    Metrics.map(({ Name, Unit }) => ({
      namespace: Namespace,
      name: Name,
      unit: Unit,
      dimensions: Object.fromEntries(Dimensions.flat().map((name) => [name, String(line[name])])),
      values: [line[Name]].flat().filter((value) => typeof value === 'number'),
    })),
  );

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
