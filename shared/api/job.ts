import type { KubeObject } from '../kube/object.ts';
import type { Condition, LabelSelector } from './core.ts';

export interface Job extends KubeObject {
  spec: { selector?: LabelSelector; suspend?: boolean; activeDeadlineSeconds?: number };
  status?: { startTime?: string; succeeded?: number; ready?: number; conditions?: Condition[] };
}

export const ending = ({ status }: Job): Condition | undefined =>
  status?.conditions?.find(
    (condition) => ['Complete', 'Failed'].includes(condition.type) && condition.status === 'True',
  );
