import { z } from 'zod';
import { numaAnnotations, numaLabels } from '../../shared/api/numaplane/names.ts';
import { pipelineSpec, serviceSpec } from '../../shared/api/numaplane/numaflow.ts';
import {
  pipelineRolloutSchema,
  type PipelineRolloutSpec,
  pipelineRolloutStatus,
} from '../../shared/api/numaplane/pipeline-rollout.ts';
import {
  serviceRolloutSchema,
  type ServiceRolloutSpec,
  serviceRolloutStatus,
} from '../../shared/api/numaplane/service-rollout.ts';
import { type Parsed, parseObject } from '../../shared/api/parse.ts';
import { type Problems, under } from '../../shared/api/problems.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { type Config, scaleFactor } from './config.ts';
import { fillIn, type Template } from './render.ts';
import { schedules } from './schedule.ts';
import { riderProblems } from './service/riders.ts';
import type { Intent, PipelineRollout, Rollout, RolloutStatus, ServiceRollout } from './snapshot.ts';

/** A child's name, which adds up to `-999`, must fit in a label. */
const MAX_NAME_LENGTH = 59;

const { parent, state, stateReason, result, serviceRollout, service } = numaLabels;
const { recyclableSince, requiresDrain, failingSince, forceDrainsStarted, forceDrainsCompleted, key } =
  numaAnnotations;
const RESERVED = {
  labels: [parent, state, stateReason, result, serviceRollout, service],
  annotations: [recyclableSince, requiresDrain, failingSince, forceDrainsStarted, forceDrainsCompleted, key],
};

const serviceTemplate = z.object({ spec: serviceSpec });
const pipelineTemplate = z.object({ spec: pipelineSpec });
const recycling = z.object({ scaleFactor: scaleFactor.optional() });

interface Rules<Spec> {
  schema: z.ZodType<{ spec: Spec }>;
  status: z.ZodType<RolloutStatus>;
  child: 'service' | 'pipeline';
  problems(intent: Intent<Spec>): Problems;
}

const serviceRules: Rules<ServiceRolloutSpec> = {
  schema: serviceRolloutSchema.omit({ status: true }),
  status: serviceRolloutStatus,
  child: 'service',
  *problems({ spec, config }) {
    yield* under(
      'interStepBufferService',
      inTemplate(spec.interStepBufferService, 'isbsvc', serviceTemplate),
    );
    yield* riderProblems(spec.riders ?? [], config.permittedRiders);
  },
};

const pipelineRules: Rules<PipelineRolloutSpec> = {
  schema: pipelineRolloutSchema.omit({ status: true }),
  status: pipelineRolloutStatus,
  child: 'pipeline',
  *problems({ spec: { pipeline, riders, strategy = {} } }) {
    if (riders?.length) yield 'riders: not supported on a PipelineRollout';
    if (Object.values(strategy.analysis ?? {}).some((list) => list.length > 0)) {
      yield 'strategy.analysis: not supported';
    }
    yield* under('strategy.recycleStrategy', mismatch(recycling, strategy.recycleStrategy ?? {}));
    yield* under('pipeline', inTemplate(pipeline, 'pipeline', pipelineTemplate));
  },
};

export const asServiceRollout = (object: KubeObject, config: Parsed<Config>): ServiceRollout =>
  interpret(serviceRules, object, config);

export const asPipelineRollout = (object: KubeObject, config: Parsed<Config>): PipelineRollout =>
  interpret(pipelineRules, object, config);

function interpret<Spec extends ServiceRolloutSpec | PipelineRolloutSpec>(
  rules: Rules<Spec>,
  object: KubeObject,
  config: Parsed<Config>,
): Rollout<Spec> {
  const status = rules.status.safeParse(object.status).data ?? {};
  const invalid = (message: string): Rollout<Spec> => ({
    object,
    status,
    problem: { reason: 'InvalidSpec', message },
  });
  if (!config.ok) return { object, status, problem: { reason: 'InvalidConfig', message: config.problem } };
  if (object.metadata.name.length > MAX_NAME_LENGTH) {
    return invalid(`metadata.name: over the limit of ${MAX_NAME_LENGTH} characters`);
  }
  const parsed = parseObject(rules.schema, object);
  if (!parsed.ok) return invalid(parsed.problem);

  const { spec } = parsed.value;
  const text = spec.strategy?.progressive?.assessmentSchedule;
  const own = text ? parseObject(schedules[rules.child], text) : undefined;
  if (own && !own.ok) return invalid(`spec.strategy.progressive.assessmentSchedule: ${own.problem}`);

  const defaults = config.value[rules.child];
  const intent = { ...defaults, schedule: own?.value ?? defaults.schedule, spec, config: config.value };
  const [problem] = under('spec', rules.problems(intent));
  return problem ? invalid(problem) : { object, status, intent };
}

function* inTemplate(template: Template, prefix: 'isbsvc' | 'pipeline', schema: z.ZodType): Problems {
  for (const part of ['labels', 'annotations'] as const) {
    const taken = RESERVED[part].find((name) => name in (template.metadata?.[part] ?? {}));
    if (taken) yield `metadata.${part}: ${taken} is the controller's to set`;
  }
  yield* mismatch(schema, fillIn(template, prefix, { name: 'child', namespace: 'namespace' }));
}

function* mismatch(schema: z.ZodType, value: object): Problems {
  const parsed = parseObject(schema, value);
  if (!parsed.ok) yield parsed.problem;
}
