import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll } from '@jest/globals';
import type { NewObject } from '../../../shared/kube/object.ts';
import { inOwnNamespace } from '../../e2e/routers/scenario.ts';
import { type Harness, useSandbox } from '../sandbox.ts';
import { startNumaflow } from './index.ts';
import type { PipelineOptions } from './manifests.ts';
import { Stream, type Venue } from './stream.ts';

/** One wait can span a whole upgrade, which is dozens of hand-overs between the controller and the stand-in. */
const PATIENCE_MS = 240_000;
export const SCENARIO_TIMEOUT_MS = 3 * PATIENCE_MS;
/** The stand-in shares this process, and eager polling would starve it. */
const REST_MS = 200;

type Numaflow = ReturnType<typeof startNumaflow>;

/**
 * Call at the top of a test file, for a sandbox with the isbservice controller and, by default, the stand-in for Numaflow.
 * The function that it returns runs a scenario in a namespace of its own.
 */
export function useStreams(
  crds: NewObject[],
  defaults?: PipelineOptions,
  start: (cluster: Harness) => Promise<Numaflow> = async ({ kube }) => startNumaflow(kube),
) {
  let numaflow: Numaflow | undefined;
  let streams = 0;
  // These run in the order given, and the stand-in must stop while the cluster is still there.
  afterAll(() => numaflow?.stop());
  const shared = useSandbox({ controllers: ['isbservice'], crds });
  beforeAll(async () => {
    numaflow = await start(shared);
  });
  return async (scenario: (stream: Stream, cluster: Harness) => Promise<unknown>): Promise<void> => {
    const cluster = await inOwnNamespace(shared, `stream-${++streams}`);
    const until: Venue['until'] = (description, condition) =>
      cluster.until(description, () => sleep(REST_MS).then(condition), { timeoutMs: PATIENCE_MS });
    await scenario(
      new Stream({ kube: cluster.kube, namespace: cluster.namespace, until }, defaults),
      cluster,
    );
    // Jest runs no `afterEach` for a concurrent test.
    await shared.denials.check(shared.sandbox);
  };
}
