import { secondsAfter } from '../../../shared/plan/time.ts';
import type { Routing } from '../../../shared/traffic/router.ts';
import { albIngresses } from '../../../shared/traffic/routers/alb.ts';
import type { VerificationResult, Verification } from '../../../shared/traffic/verification.ts';
import { type Update } from '../update.ts';
import type { Course } from './course.ts';

const RECHECK_SECONDS = 10;

/** An answer from AWS, and what to add to a course for as long as it is not yes. */
export interface TargetCheck {
  verdict?: VerificationResult;
  pending?: Pick<Course, 'calls' | 'wakeAt'> & { waitingFor: string };
}

export function askAws({ results, now }: Update, call: Verification): TargetCheck {
  const id = JSON.stringify(call);
  const result = results.calls.get(id);
  const verdict = result?.ok && 'verified' in result.value ? result.value : undefined;
  if (verdict?.verified) return { verdict };
  const detail = result && (result.ok ? verdict?.message : result.error);
  const waitingFor = `the load balancer's ${call.check} to be verified${detail ? `: ${detail}` : ''}`;
  return {
    verdict,
    pending: { waitingFor, calls: [{ id, call }], wakeAt: secondsAfter(now, RECHECK_SECONDS) },
  };
}

/** @param routing If its Ingresses list the Service, and so must each have made a target group for it. */
export function checkTargets(
  update: Update,
  service: string | undefined,
  hash: string,
  routing?: Routing,
): TargetCheck {
  const { namespace = '' } = update.rollout.metadata;
  if (!update.verifyTargetGroups || !service || update.replicas === 0) return {};
  return askAws(update, {
    check: 'targets',
    namespace,
    service,
    hash,
    targetGroups: routing && albIngresses(routing).length,
  });
}
