import { type KubeObject, managersOf } from '../../../shared/kube/object.ts';
import type { Memory } from '../memory.ts';
import { isKnownToRun } from '../revisions/identify.ts';
import type { Live } from '../snapshot.ts';
import type { Version } from '../version.ts';

/** When an abort was sent, relative to a template that has yet to start. Only one sent after it stops it. */
export type AbortOrder = 'before' | 'after' | 'unknown';

/** Absent unless there is both an abort and such a template. */
export function abortOrder(live: Live, versions: Version[], memory: Memory): AbortOrder | undefined {
  const { rollout, workload, templateHash } = live;
  const { status = {}, metadata } = rollout;
  const runsTemplate = (version?: Version) => version && isKnownToRun(version.replicaSet, templateHash ?? '');
  const started = versions.find(({ hash }) => hash === status.currentPodHash);
  if (!status.abort || !templateHash || runsTemplate(started)) return undefined;
  if (memory.abortedTemplate === templateHash) return 'after';
  if (status.abortedAt) return 'before';

  const unseenEdits = workload
    ? (workload.metadata.generation ?? 0) - Number(status.workloadObservedGeneration)
    : (metadata.generation ?? 0) - Number(status.observedGeneration);
  // An earlier pass met this template, and would have taken in an abort if there had been one.
  if (unseenEdits === 0 || runsTemplate(versions[0])) return 'after';

  const gap = lastWritten(rollout, 'status', 'abort') - lastWritten(workload ?? rollout, 'spec', 'template');
  // A client has one time for all its fields, so a later edit of its own hides when it wrote the template.
  if (gap < 0 && unseenEdits === 1) return 'before';
  return gap > 0 ? 'after' : 'unknown';
}

/** When a client that owns part of the field last wrote to the object, to the second. NaN if that is not recorded. */
function lastWritten(object: KubeObject, part: string, field: string): number {
  const owners = managersOf(object, part, field);
  return owners.length > 0 ? Math.max(...owners.map(({ time }) => Date.parse(time ?? ''))) : NaN;
}
