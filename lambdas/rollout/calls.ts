import type { NewObject } from '../../shared/kube/object.ts';
import type { VerificationResult, Verification } from '../../shared/traffic/verification.ts';
import type { DryRun } from './snapshot.ts';

/** A question for AWS, or a dry run that was too slow to wait for while observing. */
export type Question = Verification | { check: 'template'; replicaSet: NewObject };

export type Answer = VerificationResult | DryRun;
