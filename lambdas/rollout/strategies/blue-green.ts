import type { BlueGreenStrategy } from '../../../shared/api/argo/rollout.ts';
import { earliest } from '../../../shared/runtime/time.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import { isFrozen, isHalted, isPromoted, type Release, versionWithHash } from '../release.ts';
import type { Version } from '../version.ts';
import { missingPods, type Proposal } from './course.ts';
import { grow, shrink } from './resize.ts';
import { DEFAULT_DELAY_SECONDS, reprieve, retire, retireAll, together } from './retire.ts';
import { couldSelect, noPodsSelected, pointerNamed, selectorsFact } from './services.ts';
import { checkTargets } from './verified.ts';

/** Whether the preview has been passed for production: by its analysis and pause, or by skipping them. */
export const isApproved = ({ status, current }: Release, activeHash?: string): boolean =>
  !status.abort && (Boolean(status.blueGreen?.scaleUpPreviewCheckPoint) || activeHash === current.hash);

/** The new version comes up beside the old, and the active Service moves in one write once it is at full size. */
export function blueGreen(release: Release, stable: Version, strategy: BlueGreenStrategy): Proposal {
  const { current, others, replicas, status } = release;
  const activePointer = pointerNamed(release, strategy.activeService);
  const previewPointer = pointerNamed(release, strategy.previewService);
  const active = versionWithHash(release, activePointer?.hash);

  const isGoingLive = isPromoted(release) || (isApproved(release, active?.hash) && !isHalted(release));
  // Otherwise it stays where it is, even on a version that a newer template has since superseded.
  const nextActive = isGoingLive ? current : status.abort ? stable : (active ?? stable);
  const isSelectable = !activePointer || replicas === 0 || couldSelect(release, activePointer, nextActive);
  const isWhole = nextActive.size >= replicas && nextActive.proven >= replicas;
  const maySwitch = nextActive === active || (isWhole && isSelectable);

  const targets = new Map([[current, isGoingLive ? replicas : previewSize(release, strategy)]]);
  targets.set(stable, replicas);
  if (active) targets.set(active, replicas);

  const isSwitched = active === current && !status.abort;
  const { pending } =
    isSwitched && !isPromoted(release) ? checkTargets(release, strategy.activeService, current.hash) : {};

  const superseded = retireAll(
    release,
    others.filter((version) => version !== active),
    {
      delayFor: () => strategy.scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS,
      limit: strategy.scaleDownDelayRevisionLimit,
    },
  );
  const abortDelay = strategy.abortScaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS;
  const isRolledBack = status.abort && active !== current && stable.proven >= replicas;
  const aborted = isRolledBack && abortDelay > 0 ? retire(release, current, abortDelay) : together();
  const retirement = together(superseded, aborted);

  const selectors = selectorsFact([activePointer, previewPointer]);
  const cuts = [[...targets].flatMap(([version, size]) => shrink(release, version, size)), retirement.cut];
  // A version that the Services left long ago need not wait for their latest move.
  const pointers = [activePointer, previewPointer].filter((pointer) => pointer !== undefined);
  const left = others.filter(
    (version) => version.size > 0 && pointers.every(({ hash }) => hash && hash !== version.hash),
  );
  const forgotten = left.filter((version) => settledCount(release.settling, leftFact(version)));
  const earlyCut = superseded.cut.filter(({ target }) => forgotten.some(({ name }) => name === target.name));

  const awaited = status.abort ? stable : current;
  return {
    routing: [
      maySwitch ? (activePointer?.pointAt(nextActive.hash) ?? []) : [],
      previewPointer?.pointAt(current.hash) ?? [],
    ],
    growth: [reprieve(release), [...targets].flatMap(([version, size]) => grow(release, version, size))],
    cuts: [...(settledCount(release.settling, selectors) ? cuts : [earlyCut]), retirement.schedule],
    facts: Object.fromEntries([selectors, ...left.map(leftFact)].map((fact) => [fact, 1])),
    noPodsSelected:
      noPodsSelected(release, activePointer, active) ??
      (isSelectable ? undefined : noPodsSelected(release, activePointer, nextActive)),
    waitingFor:
      missingPods(awaited, targets.get(awaited) ?? 0, awaited === stable ? 'stable' : 'new') ??
      pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen: { blueGreen: { activeSelector: activePointer?.hash, previewSelector: previewPointer?.hash } },
  };
}

const leftFact = ({ hash }: Version) => `no Service at ${hash}`;

function previewSize(release: Release, { previewReplicaCount }: BlueGreenStrategy): number {
  const { current, replicas, status } = release;
  if (status.abort || isFrozen(release)) return Math.min(current.size, replicas);
  if (replicas === 0 || isApproved(release)) return replicas;
  return previewReplicaCount ?? replicas;
}
