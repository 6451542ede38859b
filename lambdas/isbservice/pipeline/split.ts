import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import {
  type Pipeline,
  type PipelineSpec,
  type Scale,
  scale as scaleSchema,
} from '../../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { difference } from '../../../shared/runtime/writes.ts';
import type { Draft } from '../draft.ts';
import { withoutNulls } from '../risk.ts';
import { partsOf } from './health.ts';
import { reshape } from './lifecycle.ts';
import { pinned, verticesOf, withScales } from './spec.ts';

// During a trial, each vertex's pods are shared between two pipelines. The status keeps their own scales.

function sharesOf({ status }: Draft, promoted: KubeObject | undefined) {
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

/** A pipeline's spec as it would be without its share. */
export function unpinned(draft: Draft, pipeline: Pipeline): PipelineSpec {
  const { spec } = pipeline;
  const { upgrading, family } = draft;
  if (pipeline === family.trial) {
    const scales =
      upgrading?.name === pipeline.metadata.name ? upgrading.originalScaleDefinitions : undefined;
    return scales ? withScales(spec, (_, index) => storedScale(scales[index] ?? 'null')) : spec;
  }
  const shares = sharesOf(draft, pipeline);
  if (!shares || shares.record.scaleValuesRestoredToOriginal) return spec;
  return withScales(spec, ({ name, scale }) => {
    const json = shares.values.get(name)?.originalScaleMinMax;
    if (json === undefined) return scale;
    const bounds = storedScale(json);
    return bounds && { ...scale, min: undefined, max: undefined, ...bounds };
  });
}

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
    const pods = partsOf(promoted, draft.scene.pods).filter(({ metadata }) => !metadata.deletionTimestamp);
    const shares = verticesOf(promoted.spec).map(({ name, scale }) => {
      const initial = pods.filter(({ metadata }) => metadata.labels?.[numaflowLabels.vertex] === name).length;
      const bounds = scale ? { disabled: scale.disabled, max: scale.max, min: scale.min } : null;
      return [
        name,
        { initial, scaleTo: Math.floor(initial / 2), originalScaleMinMax: JSON.stringify(bounds) },
      ] as const;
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
  return pinned(spec, ({ name, scale }) => {
    if (record.assessmentResult === 'Failure' || scale?.max === 0) return 0;
    const { initial = 0, scaleTo = 0 } = values?.get(name) ?? {};
    return Math.max(initial - scaleTo, 1);
  });
}

/**
 * Gives each side its share, which after a failure is all and nothing. The promoted pipeline gives up no pods to a
 * trial that cannot work. Returns whether they had their shares.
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
  const isTrialSet = rescale(
    draft,
    trial,
    trialShare(draft, unpinned(draft, trial), record),
    'give its share to',
  );
  if (record.assessmentResult === 'Failure' || !canWork) return restore(draft, promoted) && isTrialSet;
  shares.record.scaleValuesRestoredToOriginal = undefined;
  const share = pinned(promoted.spec, ({ name }) => shares.values.get(name)?.scaleTo);
  return rescale(draft, promoted, share, 'give its share to') && isTrialSet;
}

/** Gives the promoted pipeline its own scale back. Returns whether it had it. */
export function restore(draft: Draft, promoted: Pipeline): boolean {
  const shares = sharesOf(draft, promoted);
  if (!shares || shares.record.scaleValuesRestoredToOriginal) return true;
  const isRestored = rescale(draft, promoted, unpinned(draft, promoted), 'restore the scale of');
  if (isRestored) shares.record.scaleValuesRestoredToOriginal = true;
  return isRestored;
}

function rescale(draft: Draft, pipeline: Pipeline, spec: PipelineSpec, verb: string): boolean {
  if (!difference(pipeline.spec, spec)) return true;
  draft.write(reshape(draft, pipeline, { spec }, `${verb} ${pipeline.metadata.name}`));
  return false;
}
