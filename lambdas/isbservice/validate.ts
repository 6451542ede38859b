import { z } from 'zod';
import { numaAnnotations, numaLabels } from '../../shared/api/numaplane/names.ts';
import { type PipelineSpec, pipelineSpec, serviceSpec } from '../../shared/api/numaplane/numaflow.ts';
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
import { MAX_SERVICE_NAME, maxPipelineName, numbersWithin } from './numbers.ts';
import { fillIn, type Template } from './render.ts';
import { schedules } from './schedule.ts';
import { riderProblems } from './service/riders.ts';
import type { Intent, PipelineRollout, NumaRollout, NumaStatus, ServiceRollout } from './snapshot.ts';

const { parent, state, stateReason, result, serviceRollout, service } = numaLabels;
const RESERVED = {
  labels: [parent, state, stateReason, result, serviceRollout, service],
  annotations: [
    numaAnnotations.recyclableSince,
    numaAnnotations.requiresDrain,
    numaAnnotations.failingSince,
    numaAnnotations.forceDrainsStarted,
    numaAnnotations.forceDrainsCompleted,
    numaAnnotations.key,
    numaAnnotations.writtenFrom,
    numaAnnotations.podsOwed,
    numaAnnotations.ownGrace,
  ],
};

const serviceTemplate = z.object({ spec: serviceSpec });
const pipelineTemplate = z.object({ spec: pipelineSpec });
const recycling = z.object({ scaleFactor: scaleFactor.optional() });

interface Rules<Spec> {
  schema: z.ZodType<{ spec: Spec }>;
  status: z.ZodType<NumaStatus>;
  child: 'service' | 'pipeline';
  problems(asked: Pick<Intent<Spec>, 'spec' | 'config'>): Problems;
  /** The longest name that Numaflow can run a child under. The spec has no problems. */
  maxChildName(spec: Spec): number;
}

const serviceRules: Rules<ServiceRolloutSpec> = {
  schema: serviceRolloutSchema.omit({ status: true }),
  status: serviceRolloutStatus,
  child: 'service',
  maxChildName: () => MAX_SERVICE_NAME,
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
  maxChildName: ({ pipeline }) => maxPipelineName((pipeline.spec as PipelineSpec).vertices),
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
): NumaRollout<Spec> {
  const status = rules.status.safeParse(object.status).data ?? {};
  const invalid = (message: string): NumaRollout<Spec> => ({
    object,
    status,
    problem: { reason: 'InvalidSpec', message },
  });
  if (!config.ok) return { object, status, problem: { reason: 'InvalidConfig', message: config.problem } };
  const parsed = parseObject(rules.schema, object);
  if (!parsed.ok) return invalid(parsed.problem);

  const { spec } = parsed.value;
  const text = spec.strategy?.progressive?.assessmentSchedule;
  const own = text ? parseObject(schedules[rules.child], text) : undefined;
  if (own && !own.ok) return invalid(`spec.strategy.progressive.assessmentSchedule: ${own.problem}`);

  const defaults = config.value[rules.child];
  const intent = { ...defaults, schedule: own?.value ?? defaults.schedule, spec, config: config.value };
  const [problem] = under('spec', rules.problems(intent));
  if (problem) return invalid(problem);

  const longest = rules.maxChildName(spec);
  const numbers = numbersWithin(object.metadata.name, longest);
  if (numbers > 0) return { object, status, intent: { ...intent, numbers } };
  const limit = longest - '-0'.length;
  return invalid(
    `metadata.name: over the limit of ${limit} characters, past which Numaflow's own names do not fit`,
  );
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
