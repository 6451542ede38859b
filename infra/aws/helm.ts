import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { Architecture } from 'aws-cdk-lib/aws-lambda';
import { Annotations } from 'aws-cdk-lib/core';
import { HELM_VARIABLE } from '../../shared/plan/settings.ts';
import type { CheckedProps } from './check-props.ts';
import type { Functions, TowpathFunction } from './function.ts';

/** The limits on fetching one chart and on rendering it, and a little for the rest of the reconcile. */
const SLOWEST_CHART_SECONDS = 40;

/** A controller's function with Helm. Its files take under 12 MiB, so Lambda's 512 MiB of /tmp will do. */
export function addWithHelm(
  functions: Functions,
  name: string,
  { reconcilerTimeout: timeout, chartRepositories = [] }: CheckedProps,
): TowpathFunction {
  // The layer has Helm for x86-64 alone. Helm may take 768 MiB beside the function's own memory.
  const added = functions.add(name, { timeout, memorySize: 2048, architecture: Architecture.X86_64 });
  added.function.addLayers(new KubectlV34Layer(added, 'Helm'));
  added.function.addEnvironment(HELM_VARIABLE, '/opt/helm/helm');
  if (chartRepositories.length > 0) {
    added.allow(['ecr:GetAuthorizationToken'], ['*'], 'signing in to ECR takes no narrower resource');
    added.allow(
      ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer', 'ecr:ListImages'],
      [...chartRepositories],
    );
  }
  if (timeout.toSeconds() < SLOWEST_CHART_SECONDS) {
    Annotations.of(added).addWarningV2(
      'towpath:chartTimeout',
      `With reconcilerTimeout under ${SLOWEST_CHART_SECONDS} s, a slow chart ends the reconcile with no condition to say why`,
    );
  }
  return added;
}
