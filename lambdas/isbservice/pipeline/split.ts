import { numaAnnotations } from '../../../shared/api/numaplane/names.ts';
import {
  type Pipeline,
  type PipelineSpec,
  type Scale,
  scale as scaleSchema,
  type VertexSpec,
} from '../../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { difference } from '../../../shared/plan/writes.ts';
import type { Draft } from '../draft.ts';
import { withoutNulls } from '../risk.ts';
import { reshape } from './lifecycle.ts';
import { owing, type Sizes, sizesOf } from './sizes.ts';
import { hasPodPerPartition, isOff, partitionsOf, pinned, verticesOf, withScales } from './spec.ts';

// During a trial, each vertex's pods are shared between two pipelines. The status keeps their own scales.

export type Sharing = Pick<Draft, 'status' | 'family'>;

function sharesOf({ status }: Sharing, promoted: KubeObject | undefined) {
  const record = status.progressiveStatus?.promotedPipelineStatus;
  if (!record || record.name !== promoted?.metadata.name) return undefined;
  return { record, values: new Map(Object.entries(record.scaleValues ?? {})) };
}

function storedScale(json: string): Scale | undefined {
  try {
    return scaleSchema.parse(withoutNulls(JSON.parse(json)));
  } catch {
    // Also for `null`, which stands for no scale.
    return undefined;
  }
}

/** The scale of each of a trial's vertices, as it was before it was pinned. */
export function ownScalesOf({ status }: Sharing, trial: Pipeline): string[] | undefined {
  const record = status.progressiveStatus?.upgradingPipelineStatus;
  return record?.name === trial.metadata.name ? record.originalScaleDefinitions : undefined;
}

/** Undoes a pin, and keeps whatever else the server has put in the scale. */
function withBounds(scale: Scale | undefined, json: string): Scale | undefined {
  const own = storedScale(json);
  const result = withoutNulls({ ...scale, min: own?.min, max: own?.max, disabled: own?.disabled });
  return own || Object.keys(result).length > 0 ? result : undefined;
}

/** A pipeline's spec as it would be without its share. */
export function unpinned(sharing: Sharing, pipeline: Pipeline): PipelineSpec {
  const { spec } = pipeline;
  if (pipeline === sharing.family.trial) {
    const scales = ownScalesOf(sharing, pipeline);
    return scales ? withScales(spec, ({ scale }, index) => withBounds(scale, scales[index] ?? 'null')) : spec;
  }
  const shares = sharesOf(sharing, pipeline);
  if (!shares || shares.record.scaleValuesRestoredToOriginal) return spec;
  return withScales(spec, ({ name, scale }) => {
    const json = shares.values.get(name)?.originalScaleMinMax;
    return json === undefined ? scale : withBounds(scale, json);
  });
}

/** Each pipeline runs such a vertex in full, since each has all of its partitions. */
const isIndivisible = (vertex: VertexSpec, spec: PipelineSpec): boolean =>
  hasPodPerPartition(vertex, spec) || partitionsOf(vertex) > 1;

/** Records the shares, and returns the trial's spec with its own. */
export function divide(
  draft: Draft,
  promoted: Pipeline,
  trial: PipelineSpec,
  record: UpgradingStatus,
): PipelineSpec {
  const earlier = sharesOf(draft, promoted);
  // After a replaced trial the promoted pipeline may still have half its pods, which must not be halved again.
  if (!earlier || earlier.record.scaleValuesRestoredToOriginal) {
    const sizes = new Map(Object.entries(sizesOf(draft.scene, promoted)));
    const shares = verticesOf(promoted.spec).map((vertex) => {
      const { name, scale } = vertex;
      const initial = sizes.get(name) ?? 0;
      const scaleTo = isIndivisible(vertex, promoted.spec) ? initial : Math.floor(initial / 2);
      const bounds = scale ? { disabled: scale.disabled, max: scale.max, min: scale.min } : null;
      return [name, { initial, scaleTo, originalScaleMinMax: JSON.stringify(bounds) }] as const;
    });
    draft.progress.promotedPipelineStatus = {
      name: promoted.metadata.name,
      scaleValues: Object.fromEntries(shares),
    };
    draft.progress.historicalPodCount = Object.fromEntries(
      shares.map(([name, { initial }]) => [name, initial]),
    );
  }
  record.originalScaleDefinitions = trial.vertices.map(({ scale }) => JSON.stringify(scale ?? null));
  return trialShare(draft, trial, record);
}

function trialShare(draft: Draft, spec: PipelineSpec, record: UpgradingStatus): PipelineSpec {
  const values = sharesOf(draft, draft.family.promoted)?.values;
  return pinned(spec, (vertex) => {
    if (record.assessmentResult === 'Failure' || isOff(vertex)) return 0;
    const { initial = 0, scaleTo = 0 } = values?.get(vertex.name) ?? {};
    return Math.max(isIndivisible(vertex, spec) ? initial : initial - scaleTo, 1);
  });
}

/**
 * Gives each side its share, which after a failure is all and nothing. The promoted pipeline gives up no pods to a
 * trial that cannot work, or cannot be given its own. Returns whether the trial can be judged as things are.
 */
export function keepShares(
  draft: Draft<Pipeline>,
  trial: Pipeline,
  record: UpgradingStatus,
  canWork: boolean,
): boolean {
  const { promoted } = draft.family;
  const shares = sharesOf(draft, promoted);
  if (!promoted || !shares || !record.originalScaleDefinitions) return true;
  const ofTrial = pin(draft, trial, trialShare(draft, unpinned(draft, trial), record), 'give its share to');
  if (record.assessmentResult === 'Failure' || !canWork || draft.isRefused(ofTrial))
    return restore(draft, promoted) && ofTrial.length === 0;
  if (ofTrial.length > 0) return false;

  const own = unpinned(draft, promoted);
  shares.record.scaleValuesRestoredToOriginal = undefined;
  const share = pinned(own, (vertex) =>
    isIndivisible(vertex, own) ? undefined : shares.values.get(vertex.name)?.scaleTo,
  );
  const ofPromoted = pin(draft, promoted, share, 'give its share to');
  // The trial is taking messages already, so a promoted pipeline that keeps too many pods is no reason not to judge it.
  return ofPromoted.length === 0 || draft.isRefused(ofPromoted);
}

/** Takes every pod from the trial, and gives the promoted pipeline its own back. */
export function standDown(draft: Draft<Pipeline>): void {
  const { promoted, trial } = draft.family;
  if (!promoted) return;
  restore(draft, promoted);
  if (trial && ownScalesOf(draft, trial))
    pin(
      draft,
      trial,
      pinned(trial.spec, () => 0),
      'take every pod from',
    );
}

/** The size of each vertex before it was shared, which whichever pipeline goes on alone is owed. */
export function sizesBeforeSharing(draft: Draft): Sizes {
  const values = sharesOf(draft, draft.family.promoted)?.values ?? [];
  return Object.fromEntries([...values].map(([name, { initial }]) => [name, initial]));
}

/** Gives the promoted pipeline its own scale back. Returns whether it had it. */
export function restore(draft: Draft, promoted: Pipeline): boolean {
  const shares = sharesOf(draft, promoted);
  if (!shares || shares.record.scaleValuesRestoredToOriginal) return true;
  const spec = unpinned(draft, promoted);
  if (!difference(promoted.spec, spec)) return (shares.record.scaleValuesRestoredToOriginal = true);
  const annotations = owing(sizesBeforeSharing(draft));
  draft.write(
    reshape(draft, promoted, { spec, annotations }, `restore the scale of ${promoted.metadata.name}`),
  );
  return false;
}

/** Adds the write to the draft, and returns it. */
function pin(draft: Draft, pipeline: Pipeline, spec: PipelineSpec, verb: string): Write[] {
  if (!difference(pipeline.spec, spec)) return [];
  const annotations = { [numaAnnotations.podsOwed]: null };
  const writes = reshape(draft, pipeline, { spec, annotations }, `${verb} ${pipeline.metadata.name}`);
  draft.write(writes);
  return writes;
}
