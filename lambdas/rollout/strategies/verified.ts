import { secondsAfter } from '../../../shared/runtime/time.ts';
import type { Routing } from '../../../shared/traffic/router.ts';
import { albIngresses } from '../../../shared/traffic/routers/alb.ts';
import type { Verdict, Verification } from '../../../shared/traffic/verification.ts';
import { type Release } from '../release.ts';
import type { Course } from './course.ts';

const RECHECK_SECONDS = 10;

/** An answer from AWS, and what to add to a course for as long as it is not yes. */
export interface Check {
  verdict?: Verdict;
  pending?: Pick<Course, 'calls' | 'wakeAt'> & { waitingFor: string };
}

export function askAws({ results, now }: Release, call: Verification): Check {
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
  release: Release,
  service: string | undefined,
  hash: string,
  routing?: Routing,
): Check {
  const { namespace = '' } = release.rollout.metadata;
  if (!release.verifyTargetGroups || !service || release.replicas === 0) return {};
  return askAws(release, {
    check: 'targets',
    namespace,
    service,
    hash,
    targetGroups: routing && albIngresses(routing).length,
  });
}
