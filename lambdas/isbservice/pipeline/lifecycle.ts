import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaAnnotations } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { PAUSE_AND_DRAIN } from '../../../shared/api/numaplane/status.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { edit } from '../../../shared/runtime/writes.ts';
import { type Revision, revise } from '../children.ts';
import type { Draft } from '../draft.ts';
import { partsOf } from './health.ts';
import { asksToPause, canIngest, withPause } from './spec.ts';

export const allowsDataLoss = ({ object }: { object: KubeObject }): boolean =>
  object.metadata.annotations?.[numaAnnotations.allowDataLoss] === 'true';

/** Whether the service has saved a pause request that this rollout must obey. */
export const mustPause = (draft: Draft): boolean =>
  draft.scene.service?.status.upgradeInProgress === PAUSE_AND_DRAIN && !allowsDataLoss(draft);

/** A phase alone may be about to end: it counts only if it answers the present spec. */
const answerToPause = (pipeline: Pipeline): string | undefined =>
  asksToPause(pipeline.spec) && isObserved(pipeline) ? pipeline.status?.phase : undefined;

export const isPaused = (pipeline: Pipeline): boolean => answerToPause(pipeline) === 'Paused';

/** A failed pipeline cannot drain, so nothing waits for it. It is still asked to pause, in case it recovers. */
export const isAtRest = (pipeline: Pipeline): boolean =>
  isPaused(pipeline) || answerToPause(pipeline) === 'Failed';

/** What we note on a pipeline that has, or is about to have, these specs. */
export const marksFor = ({ scene }: Draft, ...specs: PipelineSpec[]): Record<string, string> => ({
  [numaAnnotations.key]: scene.name,
  ...(specs.some(canIngest) && { [numaAnnotations.requiresDrain]: 'true' }),
});

/** The one way in which a pipeline's spec is written, so that none can run against a pause request, or unmarked. */
export function reshape(
  draft: Draft,
  pipeline: Pipeline,
  revision: Revision & { spec: PipelineSpec },
  reason: string,
): Write[] {
  const spec = mustPause(draft) ? withPause(revision.spec, true) : revision.spec;
  const annotations = { ...revision.annotations, ...marksFor(draft, pipeline.spec, spec) };
  return revise(draft, pipeline, { ...revision, spec, annotations }, reason);
}

/** Pauses or resumes a pipeline, and changes nothing else in its spec. Returns whether it was already so. */
export function steer(draft: Draft, pipeline: Pipeline, pause: boolean, spec?: PipelineRolloutSpec): boolean {
  const { name } = pipeline.metadata;
  const shouldPause = pause || mustPause(draft);
  const isSo = shouldPause === asksToPause(pipeline.spec);
  const resume =
    draft.saved.upgradeInProgress === PAUSE_AND_DRAIN ? spec?.strategy?.ppnd : spec?.strategy?.pauseResume;
  // Without a number of replicas, a vertex starts from its minimum and not from where it was.
  const vertices = isSo || shouldPause || resume?.fastResume ? [] : partsOf(pipeline, draft.scene.vertices);
  const verb = isSo ? 'annotate' : shouldPause ? 'pause' : 'resume';
  const writes = reshape(draft, pipeline, { spec: withPause(pipeline.spec, shouldPause) }, `${verb} ${name}`);
  draft.write(
    ...vertices.map((vertex) =>
      edit(
        numaflowKinds.vertex,
        vertex,
        { spec: { replicas: null } },
        { reason: `reset ${vertex.metadata.name}` },
      ),
    ),
    writes,
  );
  if (!isSo) draft.wait(`${name} to ${verb}`);
  return isSo;
}
