import type { NewObject } from '../../shared/kube/object.ts';
import type { Ports } from '../../shared/runtime/controller.ts';
import type { Verdict, Verification } from '../../shared/traffic/verification.ts';
import { dryRun, type DryRun } from './revisions/dry-run.ts';

/** A question for AWS, or a dry run that was too slow to wait for while observing. */
export type Question = Verification | { check: 'template'; replicaSet: NewObject };

export type Answer = Verdict | DryRun;

export async function perform(question: Question, ports: Ports): Promise<Answer> {
  if (question.check === 'template') return dryRun(ports.kube, question.replicaSet);
  const { verify } = await import('../../shared/traffic/verify-alb.ts');
  return verify(question, ports);
}
