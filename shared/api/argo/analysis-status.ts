import { z } from 'zod';
import { int32, stringMap, time } from '../fields.ts';

const phases = z.enum(['Pending', 'Running', 'Successful', 'Failed', 'Error', 'Inconclusive']);

/** Argo's Go clients write an empty phase into a run that they create. */
const phase = z.preprocess((value) => (value === '' ? 'Pending' : value), phases);

const measurement = z
  .object({
    value: z.string(),
    message: z.string(),
    startedAt: time,
    finishedAt: time.describe('Absent while the measurement is in progress.'),
    resumeAt: time.describe('When to look again at a measurement in progress.'),
    metadata: stringMap,
  })
  .partial()
  .extend({ phase });

const tally = { count: int32, successful: int32, failed: int32, inconclusive: int32, error: int32 };

const metricResult = z
  .object({
    ...tally,
    count: int32.describe('Finished measurements, other than errors.'),
    consecutiveError: int32,
    consecutiveSuccess: int32,
    dryRun: z.boolean(),
    message: z.string(),
    metadata: stringMap,
    measurements: z.array(measurement).describe('The latest ones, oldest first.'),
  })
  .partial()
  .extend({ name: z.string(), phase });

const summary = z.object(tally).partial();

/** A count of zero may be absent. */
export const analysisRunStatus = z
  .object({
    message: z.string(),
    startedAt: time,
    completedAt: time,
    metricResults: z.array(metricResult),
    runSummary: summary.describe('How the metrics ended.'),
    dryRunSummary: summary.describe('The same for those that decide nothing.'),
  })
  .partial()
  .extend({ phase });

export type AnalysisPhase = z.infer<typeof phases>;
export type Measurement = z.infer<typeof measurement>;
export type MetricResult = z.infer<typeof metricResult>;
export type AnalysisRunStatus = z.infer<typeof analysisRunStatus>;
