import type { PodTemplate } from '../core.ts';
import { fnv1a } from '../fnv.ts';
import { goJson } from '../go-json.ts';
import { normalTemplate } from '../pod-template.ts';
import { stepsJson } from './steps-json.ts';
import type { CanaryStep } from './steps.ts';

/** Exactly Argo's value: either controller takes any other for an edit, and starts the steps again. */
export const stepHash = (steps: CanaryStep[] | undefined): string => hash(stepsJson(steps));

/**
 * Names a version of a pod template. It looks like Argo's hash but is not equal to it, since Argo's follows the
 * Kubernetes types that it was compiled with. Stored in clusters: the result for a template must never change.
 */
export const podHash = (template: PodTemplate, collisionCount = 0): string =>
  hash(goJson([normalTemplate(template), collisionCount]));

/** 32-bit FNV-1a, in decimal, spelled in an alphabet that forms no words. */
function hash(text: string): string {
  return String(fnv1a(text)).replace(/\d/g, (digit) => '456789bcdf'.charAt(Number(digit)));
}
