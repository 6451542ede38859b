import { kinds } from '../../shared/kube/kinds.ts';
import { State } from '../chaos/history.ts';
import { tagOf } from '../support/versions.ts';
import type { Provider } from './providers.ts';
import type { Timed } from './recorder.ts';
import { type Backend, backendsIn, describeBackends, sharesOf } from './routes.ts';

export interface Moment {
  at: number;
  backends: Backend[];
}

export interface Deletion {
  at: number;
  pod: string;
  version: string;
  /** The pod had a share of the traffic, and its Service kept other pods of its version to take that over. */
  isShrinking: boolean;
}

export interface Timeline {
  /** Each change to the weights, or to the pods behind them. */
  moments: Moment[];
  /** By the pod's address. */
  deletions: Map<string, Deletion>;
}

export function timelineOf(history: Timed[], provider: Provider): Timeline {
  const state = new State();
  const moments: Moment[] = [];
  const deletions = new Map<string, Deletion>();
  let before: Backend[] = [];
  for (const revision of history) {
    const { at, kind, object, isDeleted } = revision;
    const address = kind === kinds.pod && object.status.podIP;
    if (address && (isDeleted || object.metadata.deletionTimestamp) && !deletions.has(address)) {
      const [pod, version] = [object.metadata.name, tagOf(object.spec)];
      const served = before.filter(
        ({ percent, pods }) => percent > 0 && pods.some(({ metadata }) => metadata.name === pod),
      );
      const hasOthers = ({ pods }: Backend) => pods.filter(({ spec }) => tagOf(spec) === version).length > 1;
      deletions.set(address, { at, pod, version, isShrinking: served.length > 0 && served.every(hasOthers) });
    }
    state.take(revision);
    const backends = backendsIn(state, provider);
    if (describeBackends(backends) !== describeBackends(before)) moments.push({ at, backends });
    before = backends;
  }
  return { moments, deletions };
}

/** For each time that a version lost its last share: how much longer, in milliseconds, it was still sent requests. */
export function lagsOf({ moments }: Timeline, servedAt: Map<string, number[]>): number[] {
  return [...servedAt].flatMap(([version, times]) => {
    const hasShare = moments.map(({ backends }) => version in sharesOf(backends));
    return moments.flatMap(({ at }, index) => {
      if (hasShare[index] || !hasShare[index - 1]) return [];
      const back = moments[hasShare.indexOf(true, index)]?.at ?? Infinity;
      return Math.max(0, (times.findLast((time) => time < back) ?? at) - at);
    });
  });
}
