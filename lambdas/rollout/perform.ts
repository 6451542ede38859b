import type { Ports } from '../../shared/plan/controller.ts';
import type { Answer, Question } from './calls.ts';
import { dryRun } from './revisions/dry-run.ts';

export async function perform(question: Question, ports: Ports): Promise<Answer> {
  if (question.check === 'template') return dryRun(ports.kube, question.replicaSet);
  const { verify } = await import('../../shared/traffic/verify-alb.ts');
  return verify(question, ports);
}
