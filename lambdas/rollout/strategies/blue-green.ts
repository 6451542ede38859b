import type { BlueGreenStrategy } from '../../../shared/api/argo/rollout.ts';
import { earliest } from '../../../shared/plan/time.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import { isFrozen, isHalted, isPromoted, type Update, versionWithHash } from '../update.ts';
import type { Version } from '../version.ts';
import { missingPods, type Proposal } from './course.ts';
import { grow, shrink } from './resize.ts';
import { DEFAULT_DELAY_SECONDS, reprieve, retire, retireAll, together } from './retire.ts';
import { couldSelect, noPodsSelected, pointerNamed, selectorsFact } from './services.ts';
import { checkTargets } from './verified.ts';

/** Whether the preview has been passed for production: by its analysis and pause, or by skipping them. */
export const isApproved = ({ status, current }: Update, activeHash?: string): boolean =>
  !status.abort && (Boolean(status.blueGreen?.scaleUpPreviewCheckPoint) || activeHash === current.hash);

/** The new version comes up beside the old, and the active Service moves in one write once it is at full size. */
export function blueGreen(update: Update, stable: Version, strategy: BlueGreenStrategy): Proposal {
  const { current, others, replicas, status } = update;
  const activePointer = pointerNamed(update, strategy.activeService);
  const previewPointer = pointerNamed(update, strategy.previewService);
  const active = versionWithHash(update, activePointer?.hash);

  const isGoingLive = isPromoted(update) || (isApproved(update, active?.hash) && !isHalted(update));
  // Otherwise it stays where it is, even on a version that a newer template has since superseded.
  const nextActive = isGoingLive ? current : status.abort ? stable : (active ?? stable);
  const isSelectable = !activePointer || replicas === 0 || couldSelect(update, activePointer, nextActive);
  const isWhole = nextActive.size >= replicas && nextActive.proven >= replicas;
  const maySwitch = nextActive === active || (isWhole && isSelectable);

  const targets = new Map([[current, isGoingLive ? replicas : previewSize(update, strategy)]]);
  targets.set(stable, replicas);
  if (active) targets.set(active, replicas);

  const isSwitched = active === current && !status.abort;
  const { pending } =
    isSwitched && !isPromoted(update) ? checkTargets(update, strategy.activeService, current.hash) : {};

  const superseded = retireAll(
    update,
    others.filter((version) => version !== active),
    {
      delayFor: () => strategy.scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS,
      limit: strategy.scaleDownDelayRevisionLimit,
    },
  );
  const abortDelay = strategy.abortScaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS;
  const isRolledBack = status.abort && active !== current && stable.proven >= replicas;
  const aborted = isRolledBack && abortDelay > 0 ? retire(update, current, abortDelay) : together();
  const retirement = together(superseded, aborted);

  const selectors = selectorsFact([activePointer, previewPointer]);
  const cuts = [[...targets].flatMap(([version, size]) => shrink(update, version, size)), retirement.cut];
  // A version that the Services left long ago need not wait for their latest move.
  const pointers = [activePointer, previewPointer].filter((pointer) => pointer !== undefined);
  const left = others.filter(
    (version) => version.size > 0 && pointers.every(({ hash }) => hash && hash !== version.hash),
  );
  const forgotten = left.filter((version) => settledCount(update.settling, leftFact(version)));
  const earlyCut = superseded.cut.filter(({ target }) => forgotten.some(({ name }) => name === target.name));

  const awaited = status.abort ? stable : current;
  return {
    routing: [
      maySwitch ? (activePointer?.pointAt(nextActive.hash) ?? []) : [],
      previewPointer?.pointAt(current.hash) ?? [],
    ],
    growth: [reprieve(update), [...targets].flatMap(([version, size]) => grow(update, version, size))],
    cuts: [...(settledCount(update.settling, selectors) ? cuts : [earlyCut]), retirement.schedule],
    facts: Object.fromEntries([selectors, ...left.map(leftFact)].map((fact) => [fact, 1])),
    noPodsSelected:
      noPodsSelected(update, activePointer, active) ??
      (isSelectable ? undefined : noPodsSelected(update, activePointer, nextActive)),
    waitingFor:
      missingPods(awaited, targets.get(awaited) ?? 0, awaited === stable ? 'stable' : 'new') ??
      pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen: { blueGreen: { activeSelector: activePointer?.hash, previewSelector: previewPointer?.hash } },
  };
}

const leftFact = ({ hash }: Version) => `no Service at ${hash}`;

function previewSize(update: Update, { previewReplicaCount }: BlueGreenStrategy): number {
  const { current, replicas, status } = update;
  if (status.abort || isFrozen(update)) return Math.min(current.size, replicas);
  if (replicas === 0 || isApproved(update)) return replicas;
  return previewReplicaCount ?? replicas;
}
