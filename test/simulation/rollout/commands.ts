import { isDeepStrictEqual } from 'node:util';
import type { Write } from '../../../shared/plan/controller.ts';
import { demand, type Monitor } from '../model/world.ts';
import type { App } from './app.ts';
import { isResumed, isRollback, stepsOf } from './contract.ts';
import { HASH } from './manifests.ts';

/** "No command is lost", and its converse: nothing that waits for a command goes ahead without one. */
export class CommandMonitor implements Monitor {
  readonly #app: App;
  #before: any;
  #strategy: any;

  constructor(app: App) {
    this.#app = app;
  }

  writing(): void {
    const { rollout, strategy } = this.#app;
    this.#before = rollout;
    this.#strategy = strategy;
  }

  wrote(write: Write): void {
    if (this.#before === this.#app.rollout) return;
    const inForce = (rollout: any) => ({ ...rollout, spec: { ...rollout.spec, strategy: this.#strategy } });
    const [before, after] = [inForce(this.#before), inForce(this.#app.rollout)];
    const [was, is] = [before.status ?? {}, after.status ?? {}];
    const keeps = (holds: unknown, command: string) => {
      const isRefused = write.events?.some(
        ({ type, message }) => type === 'Warning' && message.includes(`${command}:`),
      );
      demand(holds || isRefused, 'No command is lost', () => `${command} was dropped with no Event`);
    };
    const startsOver = was.currentPodHash !== is.currentPodHash || was.currentStepHash !== is.currentStepHash;
    const isPromoted = is.stableRS === is.currentPodHash;

    keeps(
      isDeepStrictEqual({ replicas: 1, ...this.#before.spec }, { replicas: 1, ...this.#app.rollout.spec }),
      'an edit',
    );
    if (was.abort) keeps(is.abort || (was.abortedAt && (startsOver || was.promoteFull)), 'abort');
    if (was.currentPodHash !== is.currentPodHash && was.stableRS && !isPromoted)
      this.#checkAbortOrder(was, is);
    if (was.promoteFull) keeps(is.promoteFull || (isPromoted && !startsOver), 'promote in full');
    const isAtPause = before.spec.strategy.blueGreen ?? stepsOf(before)[was.currentStepIndex]?.pause;
    if (isResumed(before) && isAtPause && !was.promoteFull) {
      const movedOn = is.currentStepIndex > was.currentStepIndex || is.blueGreen?.scaleUpPreviewCheckPoint;
      const triesAgain = ['prePromotionAnalysisRunStatus', 'postPromotionAnalysisRunStatus'].some(
        (run) => was.blueGreen?.[run]?.status === 'Inconclusive' && is.blueGreen?.[run]?.status === 'Pending',
      );
      keeps(isResumed(after) || ((movedOn || triesAgain || isPromoted) && !startsOver), 'promote');
    }

    const hashes = this.#app.replicaSets.map(({ metadata }) => metadata.labels[HASH]);
    const target = { ...after, status: { ...was, currentPodHash: is.currentPodHash } };
    const maySkip =
      was.promoteFull ||
      !hashes.includes(was.stableRS) ||
      was.stableRS === is.currentPodHash ||
      isRollback(target, hashes);
    if (!maySkip && was !== is) this.#checkPauses(before, after, startsOver || Boolean(was.abortedAt));
  }

  /** An abort sent before a template never stops it, and one sent after always does. */
  #checkAbortOrder(was: any, is: any): void {
    const isMeant = Boolean(was.abort) && this.#app.lastSent === 'abort';
    const isUnknown = this.#app.events('AbortOrderUnknown').length > 0;
    demand(Boolean(is.abort) === isMeant || (isMeant && isUnknown), 'No command is lost', () =>
      isMeant ? 'an abort sent after the template did not stop it' : 'an earlier abort stopped the template',
    );
  }

  #checkPauses(before: any, after: any, startsOver: boolean): void {
    const from = startsOver ? 0 : (before.status.currentStepIndex ?? 0);
    const passed = stepsOf(after).slice(from, after.status.currentStepIndex);
    const began = Date.parse(before.status.pauseConditions?.[0].startTime);
    for (const [offset, { pause }] of passed.entries()) {
      if (!pause) continue;
      const seconds = pause.duration === undefined ? Infinity : toSeconds(pause.duration);
      const isOver = isResumed(before) || began + seconds * 1000 <= this.#app.world.clock.now;
      demand(
        offset === 0 && !startsOver && isOver,
        'A pause holds',
        () => `step ${from + offset} ended early`,
      );
    }
  }
}

const toSeconds = (duration: number | string) =>
  Number.parseInt(String(duration)) * (String(duration).endsWith('m') ? 60 : 1);
