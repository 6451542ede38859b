import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import { traefikKinds } from '../../infra/local/traefik/crds.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind, NewObject } from '../../shared/kube/object.ts';
import type { Customers } from './customers.ts';
import type { Display } from './display.ts';
import { follow } from './follow.ts';
import { hasExactly, statusOf, type DemoScene } from './scene.ts';
import { BAD_VERSION, REPLICAS, verdict, type DemoCheck } from './verdict.ts';

const EXAMPLE = 'examples/analysis/judged-canary.yaml';
const MANUAL_PAUSE_STEP = 3;
const TIME_TO_READ_MS = 4000;
const KINDS: Kind[] = [
  argoKinds.analysisTemplate,
  kinds.service,
  traefikKinds.traefikService,
  traefikKinds.ingressRoute,
  argoKinds.rollout,
];

const settledOn = (tag: string, phase: string) => (scene: DemoScene) =>
  statusOf(scene)?.phase === phase && hasExactly(scene, { [tag]: REPLICAS });

/** Plays the operator, with the patches that `kubectl argo rollouts` sends. Towpath does the rest. */
export async function play(
  kube: Kube,
  customers: Customers,
  display: Display,
  signal: AbortSignal,
): Promise<DemoCheck[]> {
  const text = await readFile(new URL(`../../${EXAMPLE}`, import.meta.url), 'utf8');
  const objects = parseAllDocuments(text).map((each) => each.toJS() as NewObject);
  for (const { metadata } of objects) metadata.namespace = 'default';
  const ref = { kind: argoKinds.rollout, namespace: 'default', name: 'shop' };
  const setImage = (tag: string) =>
    kube.jsonPatch(ref, [
      {
        op: 'replace',
        path: '/spec/template/spec/containers/0/image',
        value: `registry.example/shop:${tag}`,
      },
    ]);
  const cluster = follow(kube, signal, (scene) => display.show(scene));

  display.heading(`1. Apply ${EXAMPLE}. v1 goes straight to full size.`);
  for (const kind of KINDS)
    for (const object of objects.filter((each) => each.kind === kind.kind)) await kube.create(kind, object);
  const start = await cluster.until('v1 is healthy', settledOn('v1', 'Healthy'));
  await customers.start(signal);

  display.heading('2. Release v2: 20%, ask Prometheus, 50%, wait for a promotion, 80%, wait 2 s.');
  await setImage('v2');
  await cluster.until('v2 waits for a promotion at 50%', (scene) => {
    const { phase, currentStepIndex } = statusOf(scene) ?? {};
    return (
      phase === 'Paused' &&
      currentStepIndex === MANUAL_PAUSE_STEP &&
      hasExactly(scene, { v1: REPLICAS, v2: REPLICAS / 2 })
    );
  });
  await sleep(TIME_TO_READ_MS, undefined, { signal });
  display.heading('3. Promote v2.');
  await kube.mergePatch(ref, { status: { pauseConditions: null } }, 'status');
  await cluster.until('v2 is healthy', settledOn('v2', 'Healthy'));

  display.heading('4. Release v3, which is ready but fails 30% of its requests. Nobody steps in.');
  await setImage(BAD_VERSION);
  await cluster.until(
    'the pods of v3 are gone',
    (scene) => statusOf(scene)?.abortedAt !== undefined && settledOn('v2', 'Degraded')(scene),
  );
  await customers.stop();

  return verdict(cluster.history.slice(cluster.history.indexOf(start)), customers.tally);
}
