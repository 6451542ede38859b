import { z } from 'zod';
import { intOrString } from '../fields.ts';
import { metricProvider } from './metric-providers.ts';

export const metricSchema = z
  .strictObject({
    initialDelay: z.string().describe('How long after the start of the run to measure first.'),
    interval: z.string().describe('The wait between measurements, such as 1m.'),
    count: intOrString.describe('How many to take. If absent, one, or no end of them with an interval.'),
    successCondition: z.string().describe('An expression over result.'),
    failureCondition: z.string().describe('An expression over result. It outranks successCondition.'),
    failureLimit: intOrString.describe('How many failures to tolerate. 0 if absent; -1 is any number.'),
    inconclusiveLimit: intOrString.describe('How many inconclusive measurements to tolerate. 0 if absent.'),
    consecutiveErrorLimit: intOrString.describe('How many errors in a row to tolerate. 4 if absent.'),
    consecutiveSuccessLimit: intOrString.describe('Passes the metric after this many successes in a row.'),
  })
  .partial()
  .extend({ name: z.string(), provider: metricProvider });

export type Metric = z.infer<typeof metricSchema>;
