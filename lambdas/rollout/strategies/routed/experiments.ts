import { routingOf } from '../../../../shared/traffic/lanes.ts';
import type { Split } from '../../../../shared/traffic/router.ts';
import { type Facts, settledCount } from '../../../../shared/traffic/settling.ts';
import { experimentRoutes } from '../../analysis/experiment.ts';
import { isRewiring, type Update } from '../../update.ts';
import { type TargetCheck, checkTargets } from '../verified.ts';

// An experiment's Service or subset comes before its weight and goes after it, a settle time apart. It is on record
// in the status from first to last, since an Experiment keeps its pods for as long as it is named there.

export interface Entry {
  weight: number;
  serviceName?: string;
  podTemplateHash?: string;
}

export interface ExperimentTraffic extends Pick<TargetCheck, 'pending'> {
  split: Pick<Split, 'experiments' | 'leaving'>;
  /** What to record, given whether the routers have that split yet. */
  outcome(isWritten: boolean): { additional: Entry[]; facts: Facts };
}

const arrival = (service: string) => `arrival of ${service}`;
const departure = (service: string) => `departure of ${service}`;

export function experimentTraffic(update: Update): ExperimentTraffic {
  const { settling } = update;
  const routing = routingOf(update.rollout, update.status);
  const recorded = update.rollout.status?.canary?.weights?.additional ?? [];
  const isSettled = (fact: string) => settledCount(settling, fact) > 0;

  const routes = (isRewiring(update) ? [] : experimentRoutes(update)).map((route) => {
    const entry = recorded.find(({ serviceName }) => serviceName === route.service);
    const isDue = entry?.weight === 0 && isSettled(arrival(route.service));
    const { pending } =
      isDue && routing?.config.alb ? checkTargets(update, route.service, route.hash, routing) : {};
    const hasWeight = Boolean(entry?.weight) || (isDue && !pending);
    return { entry, pending, route: { ...route, weight: hasWeight ? route.weight : 0 } };
  });
  const dropped = recorded
    .filter((entry) => routes.every((each) => each.entry !== entry))
    .map((entry) => ({ entry, service: entry.serviceName ?? '' }));
  const leaving = dropped.map(({ service }) => service).filter((service) => !isSettled(departure(service)));

  const facts = [
    ...routes.flatMap(({ entry, route }) => (entry ? arrival(route.service) : [])),
    ...dropped.map(({ service }) => departure(service)),
  ];
  return {
    split: { experiments: routes.flatMap(({ entry, route }) => (entry ? route : [])), leaving },
    pending: routes.find(({ pending }) => pending)?.pending,
    outcome: (isWritten) => ({
      additional: [
        ...routes.map(({ entry, route }) => ({
          weight: isWritten ? route.weight : (entry?.weight ?? 0),
          serviceName: route.service,
          podTemplateHash: route.hash,
        })),
        ...dropped.flatMap(({ entry, service }) => {
          if (!isWritten) return entry;
          return leaving.includes(service) ? { ...entry, weight: 0 } : [];
        }),
      ],
      facts: Object.fromEntries(
        facts.filter((fact) => isWritten || fact in settling.sightings).map((fact) => [fact, 1]),
      ),
    }),
  };
}
