import type { ReplicaSet } from '../../../shared/api/core.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import type { FieldValidation, Reads } from '../../../shared/kube/api.ts';
import { KubeError, mayPass, unknownFieldsIn } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { NewObject } from '../../../shared/kube/object.ts';
import type { DryRun, Observed } from '../snapshot.ts';
import { ownAnnotations } from '../version.ts';
import { isKnownToRun } from './identify.ts';
import { replicaSetFor } from './revision.ts';

/** Admission picks its own status code, so only its words tell its refusals from the API server's validation. */
const BY_ADMISSION = /admission webhook|AdmissionPolicy/;

/** It has a name of its own, so that the answer is about the template even if the real name is taken. */
export function trialReplicaSet(source: Pick<Observed, 'rollout' | 'template' | 'selector'>): NewObject {
  const replicaSet = replicaSetFor(source, 1);
  const name = fitName(source.rollout.metadata.name, '-dry-run');
  return { ...replicaSet, metadata: { ...replicaSet.metadata, name } };
}

/** Has the API server validate a template and fill in its defaults, by creating a ReplicaSet as a dry run. */
export async function dryRun(
  reads: Reads,
  replicaSet: NewObject,
  validation?: FieldValidation,
): Promise<DryRun> {
  try {
    const { spec } = await reads.dryRunCreate<ReplicaSet>(kinds.replicaSet, replicaSet, validation);
    return { verdict: 'valid', defaulted: spec.template };
  } catch (error) {
    const unknownFields = unknownFieldsIn(error).map((path) => path.replace(/^spec\./, ''));
    if (unknownFields.length > 0 && !validation)
      return { ...(await dryRun(reads, replicaSet, 'Ignore')), unknownFields };
    if (mayPass(error)) {
      return {
        verdict: 'unanswered',
        problem: error instanceof KubeError ? error.explanation : error.message,
      };
    }
    if (!(error instanceof KubeError) || error.status === 401) throw error;
    if (![400, 422].includes(error.status) || BY_ADMISSION.test(error.explanation))
      return { verdict: 'denied' };
    const problem = error.explanation.replace(/^ReplicaSet\S* ".*?" is invalid: /, '');
    return { verdict: 'invalid', problem: `spec.template: ${problem}` };
  }
}

/** A template gets one dry run. From then on, its ReplicaSet remembers what the API server dropped. */
export function unknownTemplateFields({ dryRun, replicaSets, templateHash }: Observed): string[] {
  if (dryRun && dryRun.verdict !== 'slow') return dryRun.unknownFields ?? [];
  const known = replicaSets.find((replicaSet) => isKnownToRun(replicaSet, templateHash));
  return known?.metadata.annotations?.[ownAnnotations.unknownFields]?.split('\n') ?? [];
}
