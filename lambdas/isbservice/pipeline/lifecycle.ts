import { numaAnnotations } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { PAUSE_AND_DRAIN } from '../../../shared/api/numaplane/status.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { revise, type Revision } from '../children.ts';
import type { Draft, PipelineDraft, Tried } from '../draft.ts';
import { partsOf } from './health.ts';
import { resize } from './sizes.ts';
import { asksToPause, canIngest, graceOf, withGrace, withPause } from './spec.ts';

export const allowsDataLoss = ({ object }: { object: KubeObject }): boolean =>
  object.metadata.annotations?.[numaAnnotations.allowDataLoss] === 'true';

/** Whether the service has saved a pause request that this rollout must obey. */
export const mustPause = (draft: Draft): boolean =>
  draft.scene.service?.status.upgradeInProgress === PAUSE_AND_DRAIN && !allowsDataLoss(draft);

/** A phase alone may be about to end: it counts only if it answers the present spec. */
const answerToPause = (pipeline: Pipeline): string | undefined =>
  asksToPause(pipeline.spec) && isObserved(pipeline) ? pipeline.status?.phase : undefined;

/** Enough for a change that keeps the buffers. A failed pipeline cannot pause, and the change may be its repair. */
export const isAtRest = (pipeline: Pipeline): boolean =>
  ['Paused', 'Failed'].includes(answerToPause(pipeline) ?? '');

/** What we note on a pipeline that has, or is about to have, these specs. */
export const marksFor = ({ scene }: Draft, ...specs: PipelineSpec[]): Record<string, string> => ({
  [numaAnnotations.key]: scene.name,
  ...(specs.some(canIngest) && { [numaAnnotations.requiresDrain]: 'true' }),
});

/** A year. Numaflow stops every pod when a pause runs out of time, which would strand what is left in the buffers. */
const UNTIL_DRAINED_SECONDS = 365 * 24 * 3600;

const isDraining = ({ metadata, spec }: Pipeline): boolean =>
  numaAnnotations.ownGrace in (metadata.annotations ?? {}) && graceOf(spec) === UNTIL_DRAINED_SECONDS;

/** A spec of this pipeline, without the time that we have given it to drain. */
export function withOwnGrace(pipeline: Pipeline, spec: PipelineSpec): PipelineSpec {
  if (!isDraining(pipeline) || graceOf(spec) !== UNTIL_DRAINED_SECONDS) return spec;
  const own = Number.parseInt(pipeline.metadata.annotations?.[numaAnnotations.ownGrace] ?? '', 10);
  return withGrace(spec, Number.isNaN(own) ? undefined : own);
}

/**
 * The one way in which a pipeline's spec is written, so that none can run against a pause request, or unmarked.
 * A pause lasts `untilDrained` only while nothing else changes, since Numaflow stops any vertex that it updates.
 */
export function reshape(
  draft: Draft,
  pipeline: Pipeline,
  { untilDrained, ...revision }: Revision & { spec: PipelineSpec; untilDrained?: boolean },
  reason: string,
): Write[] {
  const own = withOwnGrace(pipeline, mustPause(draft) ? withPause(revision.spec, true) : revision.spec);
  const spec = untilDrained ? withGrace(own, UNTIL_DRAINED_SECONDS) : own;
  const annotations = {
    ...revision.annotations,
    ...marksFor(draft, pipeline.spec, spec),
    [numaAnnotations.ownGrace]: untilDrained ? String(own.lifecycle?.pauseGracePeriodSeconds ?? null) : null,
  };
  return revise(draft, pipeline, { ...revision, spec, annotations }, reason);
}

interface Steering {
  spec?: PipelineRolloutSpec;
  /** Whether a pause must last until the buffers are empty. By default, as the service's request says. */
  mustDrain?: boolean;
}

/** Pauses or resumes a pipeline, and changes nothing else in its spec. */
export function steer(
  draft: PipelineDraft,
  pipeline: Pipeline,
  pause: boolean,
  how: Steering = {},
): Tried<PipelineDraft> {
  const { name } = pipeline.metadata;
  const { spec, mustDrain = mustPause(draft) && draft.scene.mustDrain } = how;
  const shouldPause = pause || mustPause(draft);
  const isSo = shouldPause === asksToPause(pipeline.spec);
  const vertices = partsOf(pipeline, draft.scene.vertices);
  const readers = vertices.filter((vertex) => !vertex.spec.source);
  const canDrain = isSo ? isDraining(pipeline) : !readers.some((vertex) => asksToPause(vertex.spec));
  const untilDrained = shouldPause && mustDrain && canDrain;

  const resume =
    draft.saved.upgradeInProgress === PAUSE_AND_DRAIN ? spec?.strategy?.ppnd : spec?.strategy?.pauseResume;
  const resizes = vertices.map((vertex) => {
    const { replicas, scale, source } = vertex.spec;
    if (isSo) return [];
    // The autoscaler leaves a pausing pipeline alone, so it would never wake a reader that it had put to sleep.
    if (shouldPause) return untilDrained && !source && replicas === 0 ? resize(vertex, 1) : [];
    // A gradual start is for the autoscaler to build on. It takes a number: Numaflow can read an absent one as 0.
    return replicas === 0 || !(resume?.fastResume || scale?.disabled) ? resize(vertex, 1) : [];
  });
  const verb = isSo ? 'annotate' : shouldPause ? 'pause' : 'resume';
  const revision = { spec: withPause(pipeline.spec, shouldPause), untilDrained };
  const steered = draft.writing(
    ...resizes.filter((writes) => !draft.isRefused(writes)),
    reshape(draft, pipeline, revision, `${verb} ${name}`),
  );
  return [isSo ? steered : steered.waiting(`${name} to ${verb}`), isSo];
}

/** The same for the promoted pipeline and the trial. */
export const steerBoth = (
  draft: PipelineDraft,
  pauses: (pipeline: Pipeline) => boolean,
  how?: Steering,
): Tried<PipelineDraft> =>
  [draft.family.promoted, draft.family.trial]
    .filter((pipeline) => !!pipeline)
    .reduce<Tried<PipelineDraft>>(
      ([before, wereSo], pipeline) => {
        const [after, isSo] = steer(before, pipeline, pauses(pipeline), how);
        return [after, wereSo && isSo];
      },
      [draft, true],
    );
