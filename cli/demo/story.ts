import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { refTo, type NewObject } from '../../shared/kube/object.ts';
import type { Display } from './display.ts';
import { follow } from './follow.ts';
import { hasExactly, statusOf, type Scene } from './scene.ts';
import { REPLICAS, verdict, type Check } from './verdict.ts';

const MANIFEST = new URL('../../examples/canary.yaml', import.meta.url);
const MANUAL_PAUSE_STEP = 3;
const TIME_TO_READ_MS = 1500;

const settledOn = (tag: string, phase: string) => (scene: Scene) =>
  statusOf(scene)?.phase === phase && hasExactly(scene, { [tag]: REPLICAS });

/** Plays the operator, with the patches that `kubectl argo rollouts` sends. Towpath does the rest. */
export async function play(kube: Kube, display: Display, signal: AbortSignal): Promise<Check[]> {
  const manifest = parse(await readFile(MANIFEST, 'utf8')) as NewObject;
  manifest.metadata.namespace = 'default';
  const ref = refTo(argoKinds.rollout, manifest);
  const command = (status: object) => kube.mergePatch(ref, { status }, 'status');
  const setImage = (tag: string) =>
    kube.jsonPatch(ref, [
      {
        op: 'replace',
        path: '/spec/template/spec/containers/0/image',
        value: `registry.example/shop:${tag}`,
      },
    ]);
  const cluster = follow(kube, signal, (scene) => display.show(scene));

  display.heading('1. Apply examples/canary.yaml. A first version goes straight to full size.');
  await kube.create(argoKinds.rollout, manifest);
  const start = await cluster.until('v1 is healthy', settledOn('v1', 'Healthy'));

  display.heading('2. Release v2: 20%, wait 3 s, 50%, wait for a promotion, 80%, wait 2 s.');
  await setImage('v2');
  await cluster.until('v2 waits for a promotion with half the pods', (scene) => {
    const { phase, currentStepIndex } = statusOf(scene) ?? {};
    return (
      phase === 'Paused' && currentStepIndex === MANUAL_PAUSE_STEP && hasExactly(scene, { v1: 5, v2: 5 })
    );
  });
  await sleep(TIME_TO_READ_MS, undefined, { signal });
  display.heading('3. Promote v2.');
  await command({ pauseConditions: null });
  await cluster.until('v2 is healthy', settledOn('v2', 'Healthy'));

  display.heading('4. Release v3, whose pods never become ready. Its deadline is 8 s.');
  await setImage('v3-unready');
  await cluster.until('v3 is reported as degraded', (scene) => statusOf(scene)?.phase === 'Degraded');
  await sleep(TIME_TO_READ_MS, undefined, { signal });
  display.heading('5. Abort v3.');
  await command({ abort: true });
  await cluster.until(
    'the pods of v3 are gone',
    (scene) => statusOf(scene)?.abortedAt !== undefined && settledOn('v2', 'Degraded')(scene),
  );

  return verdict(cluster.history.slice(cluster.history.indexOf(start)));
}
