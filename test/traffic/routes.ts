import { kinds } from '../../shared/kube/kinds.ts';
import type { State } from '../chaos/history.ts';
import { isReady, tagOf } from '../support/versions.ts';
import type { Provider } from './providers.ts';

/** Percentages, by image tag. */
export type Shares = Record<string, number>;

export interface Backend {
  service: string;
  percent: number;
  /** The ready pods that the Service selects. */
  pods: any[];
}

/** Where the API server's objects send requests. The proxy gets there some seconds later. */
export function backendsIn(state: State, provider: Provider): Backend[] {
  const weights = provider.weights(state);
  const total = weights.reduce((sum, [, weight]) => sum + weight, 0);
  const ready = state.all(kinds.pod).filter(isReady);
  return weights.map(([service, weight]) => {
    const selector = state.get({ kind: kinds.service, name: service })?.spec.selector;
    const isSelected = ({ metadata }) =>
      Object.keys(selector).every((key) => metadata.labels[key] === selector[key]);
    return { service, percent: (100 * weight) / total, pods: selector ? ready.filter(isSelected) : [] };
  });
}

export function sharesOf(backends: Backend[]): Shares {
  const shares: Shares = {};
  for (const { percent, pods } of backends.filter((backend) => backend.percent > 0))
    for (const { spec } of pods) shares[tagOf(spec)] = (shares[tagOf(spec)] ?? 0) + percent / pods.length;
  return shares;
}

/** In percentage points, for the version that is furthest off. */
export const distance = (a: Shares, b: Shares) =>
  Math.max(0, ...Object.keys({ ...a, ...b }).map((tag) => Math.abs((a[tag] ?? 0) - (b[tag] ?? 0))));

export const describeBackends = (backends: Backend[]) =>
  backends
    .map(
      ({ service, percent, pods }) =>
        `${service} ${Math.round(percent)}% [${pods
          .map(({ spec }) => tagOf(spec))
          .sort()
          .join(' ')}]`,
    )
    .join(', ');
