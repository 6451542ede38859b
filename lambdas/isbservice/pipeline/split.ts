import { numaAnnotations } from '../../../shared/api/numaplane/names.ts';
import {
  type Pipeline,
  type PipelineSpec,
  type Scale,
  scale as scaleSchema,
  type VertexSpec,
} from '../../../shared/api/numaplane/numaflow.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { difference } from '../../../shared/plan/writes.ts';
import type { Draft, PipelineDraft, Tried } from '../draft.ts';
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
  draft: PipelineDraft,
  promoted: Pipeline,
  trial: PipelineSpec,
): [PipelineDraft, PipelineSpec] {
  const earlier = sharesOf(draft, promoted);
  // After a replaced trial the promoted pipeline may still have half its pods, which must not be halved again.
  const shared =
    earlier && !earlier.record.scaleValuesRestoredToOriginal ? draft : withShares(draft, promoted);
  const originalScaleDefinitions = trial.vertices.map(({ scale }) => JSON.stringify(scale ?? null));
  return [shared.withRecord({ originalScaleDefinitions }), trialShare(shared, trial)];
}

function withShares(draft: PipelineDraft, promoted: Pipeline): PipelineDraft {
  const sizes = new Map(Object.entries(sizesOf(draft.scene, promoted)));
  const shares = verticesOf(promoted.spec).map((vertex) => {
    const { name, scale } = vertex;
    const initial = sizes.get(name) ?? 0;
    const scaleTo = isIndivisible(vertex, promoted.spec) ? initial : Math.floor(initial / 2);
    const bounds = scale ? { disabled: scale.disabled, max: scale.max, min: scale.min } : null;
    return [name, { initial, scaleTo, originalScaleMinMax: JSON.stringify(bounds) }] as const;
  });
  return draft.withProgress({
    promotedPipelineStatus: { name: promoted.metadata.name, scaleValues: Object.fromEntries(shares) },
    historicalPodCount: Object.fromEntries(shares.map(([name, { initial }]) => [name, initial])),
  });
}

function trialShare(draft: Draft, spec: PipelineSpec): PipelineSpec {
  const values = sharesOf(draft, draft.family.promoted)?.values;
  return pinned(spec, (vertex) => {
    if (draft.upgrading?.assessmentResult === 'Failure' || isOff(vertex)) return 0;
    const { initial = 0, scaleTo = 0 } = values?.get(vertex.name) ?? {};
    return Math.max(isIndivisible(vertex, spec) ? initial : initial - scaleTo, 1);
  });
}

/**
 * Gives each side its share, which after a failure is all and nothing. The promoted pipeline gives up no pods to a
 * trial that cannot work, or cannot be given its own. Returns whether the trial can be judged as things are.
 */
export function keepShares(first: PipelineDraft, trial: Pipeline, canWork: boolean): Tried<PipelineDraft> {
  const { promoted } = first.family;
  const shares = sharesOf(first, promoted);
  if (!promoted || !shares || !first.upgrading?.originalScaleDefinitions) return [first, true];
  const ofTrial = pin(first, trial, trialShare(first, unpinned(first, trial)), 'give its share to');
  const draft = first.writing(ofTrial);
  if (first.upgrading.assessmentResult === 'Failure' || !canWork || draft.isRefused(ofTrial)) {
    const [restored, isRestored] = restore(draft, promoted);
    return [restored, isRestored && ofTrial.length === 0];
  }
  if (ofTrial.length > 0) return [draft, false];

  const own = unpinned(draft, promoted);
  const share = pinned(own, (vertex) =>
    isIndivisible(vertex, own) ? undefined : shares.values.get(vertex.name)?.scaleTo,
  );
  const ofPromoted = pin(draft, promoted, share, 'give its share to');
  const promotedPipelineStatus = { ...shares.record, scaleValuesRestoredToOriginal: undefined };
  // The trial is taking messages already, so a promoted pipeline that keeps too many pods is no reason not to judge it.
  return [
    draft.withProgress({ promotedPipelineStatus }).writing(ofPromoted),
    ofPromoted.length === 0 || draft.isRefused(ofPromoted),
  ];
}

/** Takes every pod from the trial, and gives the promoted pipeline its own back. */
export function standDown(first: PipelineDraft): PipelineDraft {
  const { promoted, trial } = first.family;
  if (!promoted) return first;
  const [draft] = restore(first, promoted);
  if (!trial || !ownScalesOf(draft, trial)) return draft;
  const empty = pinned(trial.spec, () => 0);
  return draft.writing(pin(draft, trial, empty, 'take every pod from'));
}

/** The size of each vertex before it was shared, which whichever pipeline goes on alone is owed. */
export function sizesBeforeSharing(draft: Draft): Sizes {
  const values = sharesOf(draft, draft.family.promoted)?.values ?? [];
  return Object.fromEntries([...values].map(([name, { initial }]) => [name, initial]));
}

/** Gives the promoted pipeline its own scale back. */
export function restore(draft: PipelineDraft, promoted: Pipeline): Tried<PipelineDraft> {
  const shares = sharesOf(draft, promoted);
  if (!shares || shares.record.scaleValuesRestoredToOriginal) return [draft, true];
  const spec = unpinned(draft, promoted);
  if (!difference(promoted.spec, spec))
    return [
      draft.withProgress({
        promotedPipelineStatus: { ...shares.record, scaleValuesRestoredToOriginal: true },
      }),
      true,
    ];
  const annotations = owing(sizesBeforeSharing(draft));
  return [
    draft.writing(
      reshape(draft, promoted, { spec, annotations }, `restore the scale of ${promoted.metadata.name}`),
    ),
    false,
  ];
}

function pin(draft: Draft, pipeline: Pipeline, spec: PipelineSpec, verb: string): Write[] {
  if (!difference(pipeline.spec, spec)) return [];
  const annotations = { [numaAnnotations.podsOwed]: null };
  return reshape(draft, pipeline, { spec, annotations }, `${verb} ${pipeline.metadata.name}`);
}
