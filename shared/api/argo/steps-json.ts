import { goJson, GoStruct } from '../go-json.ts';
import type { CanaryStep } from './steps.ts';

// How Argo 1.9 lays steps out as JSON. Fields are in the order that it writes them.

/** Gives the value to write for a field, or undefined to leave the field out. */
type Layout = (value: unknown) => unknown;

const asGiven: Layout = (value) => value;

const unlessEmpty: Layout = (value) =>
  value === '' || value === false || (typeof value === 'object' && Object.keys(value ?? {}).length === 0)
    ? undefined
    : value;

const always =
  (whenAbsent: unknown, layout = asGiven): Layout =>
  (value) =>
    layout(value ?? whenAbsent);

const mapValues = <T>(object: Record<string, T>, change: (value: T, key: string) => unknown) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

const struct =
  (fields: Record<string, Layout>): Layout =>
  (value) =>
    value ? new GoStruct(mapValues(fields, (layout, name) => layout(Reflect.get(value, name)))) : undefined;

const list =
  (item: Layout): Layout =>
  (value) =>
    Array.isArray(value) ? value.map(item) : undefined;

const optionalList =
  (item: Layout): Layout =>
  (value) =>
    list(item)(unlessEmpty(value));

const optionalMap =
  (item: Layout): Layout =>
  (value) =>
    unlessEmpty(mapValues<unknown>(Object(value), item));

const metadata = struct({ labels: unlessEmpty, annotations: unlessEmpty });
const stringMatch = struct({ exact: unlessEmpty, prefix: unlessEmpty, regex: unlessEmpty });
const dryRun = optionalList(struct({ metricName: asGiven }));

const args = optionalList(
  struct({
    name: asGiven,
    value: unlessEmpty,
    valueFrom: struct({ podTemplateHashValue: asGiven, fieldRef: struct({ fieldPath: asGiven }) }),
  }),
);

const experiment = struct({
  templates: list(
    struct({
      name: asGiven,
      specRef: asGiven,
      replicas: asGiven,
      metadata: always({}, metadata),
      selector: struct({
        matchLabels: unlessEmpty,
        matchExpressions: optionalList(struct({ key: asGiven, operator: asGiven, values: unlessEmpty })),
      }),
      weight: asGiven,
      service: struct({ name: unlessEmpty }),
    }),
  ),
  duration: unlessEmpty,
  analyses: optionalList(
    struct({
      name: asGiven,
      templateName: asGiven,
      clusterScope: asGiven,
      args,
      requiredForCompletion: unlessEmpty,
    }),
  ),
  dryRun,
  analysisRunMetadata: always({}, metadata),
  scaleDownDelaySeconds: asGiven,
});

const step = struct({
  setWeight: asGiven,
  pause: struct({ duration: asGiven }),
  experiment,
  analysis: struct({
    templates: optionalList(struct({ templateName: always(''), clusterScope: asGiven })),
    args,
    dryRun,
    measurementRetention: optionalList(struct({ metricName: asGiven, limit: asGiven })),
    analysisRunMetadata: metadata,
  }),
  setCanaryScale: struct({ weight: asGiven, replicas: asGiven, matchTrafficWeight: unlessEmpty }),
  setHeaderRoute: struct({
    name: unlessEmpty,
    match: optionalList(struct({ headerName: asGiven, headerValue: stringMatch })),
  }),
  setMirrorRoute: struct({
    name: asGiven,
    match: optionalList(
      struct({ method: stringMatch, path: stringMatch, headers: optionalMap(stringMatch) }),
    ),
    percentage: asGiven,
  }),
  plugin: struct({ name: asGiven, config: asGiven }),
});

/** The text that Argo hashes. An empty list is `null` too, because Argo re-encodes the Rollout first. */
export const stepsJson = (steps: CanaryStep[] | undefined): string => goJson(optionalList(step)(steps));
