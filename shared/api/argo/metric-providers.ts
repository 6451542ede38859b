import { z } from 'zod';
import { freeForm, int64, intOrString, labelsAndAnnotations, stringMap, strings } from '../fields.ts';

// Any string here may hold `{{args.name}}`, so none is narrowed to the values that its provider accepts.

const text = z.string();
const window = text.describe('How far back to look. 5m if absent.');
const profile = text.describe('The name of the Secret that holds the credentials.');
const insecure = z.boolean().describe("Skips the check of the server's certificate.");
const headers = z.array(z.strictObject({ key: text, value: text }));

const authentication = z
  .strictObject({
    sigv4: z.strictObject({ region: text, profile: text, roleArn: text }).partial(),
    oauth2: z
      .strictObject({ tokenUrl: text, clientId: text, clientSecret: text, scopes: strings })
      .partial()
      .describe('Fetches a token with the client credentials grant.'),
    basicAuth: z.strictObject({ username: text, password: text }).partial(),
  })
  .partial();

const prometheus = z
  .strictObject({
    address: text,
    query: text,
    rangeQuery: z
      .strictObject({ start: text, end: text, step: text })
      .partial()
      .describe('Queries a span of time. Its start and end are expressions, such as now().'),
    timeout: int64.describe('In seconds.'),
    headers,
    authentication,
    insecure,
  })
  .partial();

const web = z
  .strictObject({
    method: text.describe('GET, POST or PUT.'),
    headers,
    body: text,
    jsonBody: freeForm.describe('Sent as JSON, in place of body.'),
    jsonPath: text.describe('Picks the result out of the reply.'),
    timeoutSeconds: int64,
    authentication,
    insecure,
  })
  .partial()
  .extend({ url: text });

const job = z.strictObject({
  metadata: labelsAndAnnotations.optional(),
  spec: freeForm.describe('A Job spec. The API server checks it when the Job is created.'),
});

const metricStat = z
  .strictObject({
    metric: z
      .strictObject({
        namespace: text,
        metricName: text,
        dimensions: z.array(z.strictObject({ name: text, value: text }).partial()),
      })
      .partial(),
    period: intOrString,
    stat: text,
    unit: text,
  })
  .partial();

const cloudWatch = z.strictObject({
  interval: window.optional(),
  metricDataQueries: z.array(
    z
      .strictObject({
        id: text,
        label: text,
        expression: text,
        metricStat,
        period: intOrString,
        returnData: z.boolean(),
      })
      .partial(),
  ),
});

const datadog = z
  .strictObject({
    apiVersion: text.describe('v1 or v2. v1 if absent.'),
    interval: window,
    query: text,
    queries: stringMap.describe('Named queries for the formula, in v2.'),
    formula: text,
    requestTimeout: text.describe('How long to wait for the reply. 10s if absent.'),
    aggregator: text.describe('How v2 reduces a series to one number.'),
    secretRef: z
      .strictObject({
        name: text,
        namespaced: z.boolean().describe("Looks for the Secret in the run's namespace."),
      })
      .partial(),
  })
  .partial();

const kayentaScope = z.strictObject({
  scope: text,
  region: text,
  step: int64,
  start: text.optional(),
  end: text.optional(),
});

const kayenta = z.strictObject({
  address: text,
  application: text,
  canaryConfigName: text,
  metricsAccountName: text,
  configurationAccountName: text,
  storageAccountName: text,
  lookback: z.boolean().optional(),
  threshold: z.strictObject({ pass: int64, marginal: int64 }),
  scopes: z.array(z.strictObject({ name: text, controlScope: kayentaScope, experimentScope: kayentaScope })),
});

export const metricProvider = z
  .strictObject({
    prometheus,
    web,
    job: job.describe('Runs a Job, which passes by completing.'),
    cloudWatch,
    datadog,
    newRelic: z.strictObject({ query: text, profile: profile.optional(), timeout: int64.optional() }),
    wavefront: z.strictObject({ address: text, query: text }).partial(),
    graphite: z.strictObject({ address: text, query: text }).partial(),
    influxdb: z.strictObject({ profile, query: text }).partial(),
    skywalking: z.strictObject({ address: text, query: text, interval: window }).partial(),
    kayenta,
    plugin: freeForm.describe("One plugin's settings, under its name."),
  })
  .partial()
  .describe('Where measurements come from. Give exactly one.');

export type MetricProvider = z.infer<typeof metricProvider>;
