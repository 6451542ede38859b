import { z } from 'zod';
import { type Container, type LocalPod, tagOfImage } from './pod.ts';

export const ANNOTATION_PREFIX = 'sandbox.towpath.dev/';

const seconds = z
  .string()
  .regex(/^\d{1,5}(\.\d+)?$/, 'a number of seconds below 100000')
  .transform(Number);

const flag = z.enum(['true', 'false'], '"true" or "false"').transform((text) => text === 'true');

const exitCode = z
  .string()
  .refine((text) => /^\d{1,3}$/.test(text) && Number(text) <= 255, 'a whole number from 0 to 255')
  .transform(Number);

const fraction = z
  .string()
  .regex(/^(0(\.\d+)?|1(\.0+)?)$/, 'a number from 0 to 1')
  .transform(Number);

const behaviourSchema = z.object({
  'start-seconds': seconds.default(0),
  'ready-seconds': seconds.default(0),
  'run-seconds': seconds.default(0),
  'stop-seconds': seconds.default(0),
  'latency-seconds': seconds.default(0),
  'error-rate': fraction.default(0),
  'exit-code': exitCode.optional(),
  ready: flag.default(true),
  'ready-while-stopping': flag.default(true),
  pullable: flag.default(true),
});

/** How a simulated pod acts. Each key is an annotation under `ANNOTATION_PREFIX`. */
export type Behaviour = z.infer<typeof behaviourSchema>;

/** Stands in for annotations, for pods whose manifests are somebody else's. Tags and real annotations outrank it. */
export type PodScript = (pod: LocalPod) => Partial<Behaviour>;

/** Words in an image's tag that stand for an annotation, so that `kubectl set image` can choose a behaviour. */
const tagWords = new Map<string, [keyof Behaviour, string]>([
  ['slow', ['start-seconds', '5']],
  ['unready', ['ready', 'false']],
  ['unpullable', ['pullable', 'false']],
  ['failing', ['exit-code', '1']],
  ['graceful', ['stop-seconds', '3']],
  ['laggy', ['latency-seconds', '0.5']],
  ['faulty', ['error-rate', '0.3']],
]);

const askedByTag = ({ image }: Container) =>
  (tagOfImage(image)?.split(/[-_.]/) ?? []).map((word) => tagWords.get(word)).filter((pair) => !!pair);

/** An init container goes by its own tag alone. */
export const behaviourOfInit = (container: Container): Behaviour =>
  behaviourSchema.parse(Object.fromEntries(askedByTag(container)));

/** What the pod asks of its main containers, or why that cannot be understood. Annotations outrank tags. */
export function behaviourOf(pod: LocalPod, script?: PodScript): Behaviour | { invalid: string } {
  const { metadata, spec } = pod;
  const preStop = Math.max(
    ...spec.containers.map(({ lifecycle }) => lifecycle?.preStop?.sleep?.seconds ?? 0),
  );
  const asked = new Map<string, string>([
    ['stop-seconds', String(preStop)],
    ...Object.entries(script?.(pod) ?? {}).map(([name, value]) => [name, String(value)] as const),
    ...spec.containers.flatMap(askedByTag),
  ]);
  const known: string[] = behaviourSchema.keyof().options;
  for (const [annotation, value] of Object.entries(metadata.annotations ?? {})) {
    if (!annotation.startsWith(ANNOTATION_PREFIX)) continue;
    const name = annotation.slice(ANNOTATION_PREFIX.length);
    if (!known.includes(name)) return { invalid: `${annotation} is not one of: ${known.join(', ')}` };
    asked.set(name, value);
  }

  const parsed = behaviourSchema.safeParse(Object.fromEntries(asked));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => {
    const name = String(path[0]);
    return `${ANNOTATION_PREFIX}${name} is ${JSON.stringify(asked.get(name))}, but must be ${message}`;
  });
  return { invalid: problems.join('; ') };
}
