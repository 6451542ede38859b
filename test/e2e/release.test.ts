import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'yaml';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../shared/kube/object.ts';
import { helmCreate, serveCharts } from '../support/charts.ts';
import { conditionOf, isComplete, strategies, waitsOf } from '../support/releases.ts';
import { useSandbox } from '../support/sandbox.ts';
import { until } from '../support/until.ts';

// Two real control planes: east is the management cluster too.
const cluster = useSandbox({ controllers: ['release', 'analysis'], selfMember: 'east', members: ['west'] });
const repository = await serveCharts();
afterAll(() => repository.stop());

const { application, release, capacityTarget, rolloutBlock } = shipperKinds;
const example = (path: string) => parse(readFileSync(`examples/${path}.yaml`, 'utf8'));
const PATIENCE_MS = 180_000;
const STORY_MS = 600_000;
let namespaces = 0;

/** The example Application, with `template` laid over its own, in a new namespace of these members. */
async function anApplication(
  template: object = {},
  { members = ['east', 'west'], name = 'shop', namespace = '' } = {},
) {
  const { kube } = cluster;
  if (!namespace) {
    namespace = `story-${++namespaces}`;
    for (const each of members)
      await cluster.members[each].kube.create(kinds.namespace, { metadata: { name: namespace } });
  }
  const { spec } = example('releases/application');
  spec.template.chart.repoUrl = repository.url;
  spec.template.clusterRequirements.regions = members.map((region) => ({ name: region }));
  Object.assign(spec.template, template);
  const metadata = { namespace, name, annotations: { 'towpath.dev/settle-seconds': '0.5' } };
  const ref = refTo(application, await kube.create(application, { metadata, spec }));

  const own = { namespace, labelSelector: `shipper-app=${name}` };
  const list = (member: string, kind: Kind): Promise<any[]> => cluster.members[member].kube.list(kind, own);
  const generationOf = ({ metadata }) => metadata.annotations['shipper.booking.com/release.generation'];
  const newest = async () =>
    (await list('east', release)).sort((a, b) => generationOf(b) - generationOf(a))[0];

  /** For each tag, the pods in the Service's endpoints and all its pods: `1 2/2, 2 0/1`. */
  async function podsIn(member: string): Promise<string> {
    const endpoints = (await list(member, kinds.endpointSlice)).flatMap((slice) => slice.endpoints ?? []);
    const listed = endpoints
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef }) => targetRef.name);
    const pods = (await list(member, kinds.pod)).filter(({ metadata }) => !metadata.deletionTimestamp);
    const tagOf = (pod: any) => pod.spec.containers[0].image.split(':')[1];
    const describe = (tag: string) => {
      const all = pods.filter((pod) => tagOf(pod) === tag);
      return `${tag} ${all.filter(({ metadata }) => listed.includes(metadata.name)).length}/${all.length}`;
    };
    return [...new Set<string>(pods.map(tagOf))].sort().map(describe).join(', ');
  }

  const explain = async () =>
    stringify({
      application: (await kube.get(ref))?.status,
      release: (await newest())?.status,
      pods: await Promise.all(members.map((member) => podsIn(member).catch(String))),
    });
  const eventually = <T>(what: string, condition: () => Promise<T>) =>
    until(what, condition, { explain, timeoutMs: PATIENCE_MS });
  const untilNewest = (what: string, holds: (release: any) => unknown): Promise<any> =>
    eventually(what, async () => {
      const found = await newest();
      return holds(found) && found;
    });
  return {
    ref,
    namespace,
    list,
    newest,
    eventually,
    untilNewest,
    edit: (changes: object) => kube.mergePatch(ref, changes),
    setTag: (tag: string) =>
      kube.mergePatch(ref, { spec: { template: { values: { image: `registry.example/shop:${tag}` } } } }),
    stepTo: async (targetStep: number) =>
      kube.mergePatch(refTo(release, await newest()), { spec: { targetStep } }),
    abort: async () => kube.delete(refTo(release, await newest())),
    untilStep: (generation: number, step: number) =>
      untilNewest(
        `Release ${generation} has reached step ${step}`,
        (found) => +generationOf(found) === generation && found.status.achievedStep.step === step,
      ),
    untilPods: (pods: string, where = members) =>
      eventually(`the pods are ${pods}`, async () =>
        isDeepStrictEqual(
          await Promise.all(where.map(podsIn)),
          where.map(() => pods),
        ),
      ),
    untilCondition: (type: string, status: string): Promise<any> =>
      eventually(`${type} is ${status}`, async () => {
        const condition = conditionOf(await kube.get(ref), type);
        return condition.status === status && condition;
      }),
  };
}

/** The same, with its first Release complete. */
async function aRunningApplication(...args: Parameters<typeof anApplication>) {
  const app = await anApplication(...args);
  await app.untilStep(0, 0);
  await app.stepTo(2);
  await app.untilStep(0, 2);
  return app;
}

const inEast = { members: ['east'] };
const allIn = { strategy: { steps: strategies.allIn } };

describe('side by side', () => {
  it.concurrent(
    'takes the example forwards, backwards and through an abort in two clusters, and clears both',
    async () => {
      const app = await aRunningApplication();
      expect((await app.newest()).spec.environment.chart.version).toBe('1.1.0');
      await app.untilPods('1 4/4');

      await app.setTag('2');
      expect(waitsOf(await app.untilStep(1, 0))).toEqual(['Command']);
      await app.untilPods('1 4/4, 2 0/1');
      await app.stepTo(1);
      await app.untilPods('1 2/2, 2 2/2');
      await app.stepTo(0);
      await app.untilPods('1 4/4, 2 0/1');
      await app.stepTo(1);
      await app.untilStep(1, 1);

      await app.abort();
      await app.untilPods('1 4/4');
      await app.untilCondition('RollingOut', 'False');
      const { spec }: any = await cluster.kube.get(app.ref);
      expect(spec.template.values.image).toBe('registry.example/shop:1');

      const west = cluster.members.west.kube;
      await west.delete(
        refTo(
          kinds.pod,
          (await app.list('west', kinds.pod)).find((pod) => !pod.metadata.deletionTimestamp),
        ),
      );
      await app.untilPods('1 4/4');

      await cluster.kube.delete(app.ref);
      for (const member of ['east', 'west']) {
        for (const kind of [kinds.configMap, kinds.service, kinds.deployment]) {
          await app.eventually(
            `${member} has no ${kind.kind}`,
            async () => (await app.list(member, kind)).length === 0,
          );
        }
      }
    },
    STORY_MS,
  );

  it.concurrent(
    'advances by itself, and aborts when the analysis fails',
    async () => {
      const app = await aRunningApplication({ values: { replicaCount: 2 } });
      const template = example('releases/smoke-test');
      template.metadata.namespace = app.namespace;
      await cluster.kube.create(argoKinds.analysisTemplate, template);
      const { metadata } = example('releases/automatic');
      metadata.annotations['towpath.dev/advance'] = metadata.annotations['towpath.dev/advance']
        .replace('5s', '1s')
        .replace('check:1', 'check:failing');
      await app.edit({ metadata });
      await app.setTag('2');

      const run = await app.eventually(
        'there is a run',
        async () => (await app.list('east', argoKinds.analysisRun))[0],
      );
      await app.untilPods('1.1.0 2/2');
      const { reason, message } = await app.untilCondition('Aborting', 'False');
      expect([reason, message]).toEqual(['AnalysisRunFailed', expect.stringContaining(run.metadata.name)]);
    },
    STORY_MS,
  );

  it.concurrent(
    'keeps the incumbent through a broken image and a broken chart, and mends a deleted Deployment',
    async () => {
      const app = await anApplication({ ...allIn, values: { replicaCount: 2 } }, inEast);
      await app.untilStep(0, 0);
      await app.setTag('unpullable');
      const sad = await app.eventually('a pod is reported', async () => {
        const pods = (await app.list('east', capacityTarget)).flatMap(
          ({ status }) => status.clusters[0].sadPods ?? [],
        );
        return pods.find(({ containers }) => containers?.[0].state.waiting?.reason.includes('Image'));
      });
      expect(sad.name).toContain((await app.newest()).metadata.name);
      await app.untilPods('1.1.0 2/2, unpullable 0/2');

      await app.edit({ spec: { template: { chart: repository.chart('broken-template') } } });
      const broken = await app.untilNewest(
        'it is refused',
        (found) => conditionOf(found, 'Scheduled').reason,
      );
      expect(conditionOf(broken, 'Scheduled')).toMatchObject({
        reason: 'BrokenChartSpec',
        message: expect.stringContaining('broken.yaml'),
      });
      await app.untilPods('1.1.0 2/2');

      const [before] = await app.list('east', kinds.deployment);
      await cluster.kube.delete(refTo(kinds.deployment, before));
      await app.eventually('it is back', async () => {
        const [{ metadata, status }] = await app.list('east', kinds.deployment);
        return metadata.uid !== before.metadata.uid && status.availableReplicas === 2;
      });
      await app.untilPods('1.1.0 2/2');
    },
    STORY_MS,
  );

  it.concurrent(
    'releases a chart from helm create beside another Application, under a block that it overrides',
    async () => {
      const neighbour = await anApplication({ ...allIn, values: { replicaCount: 1 } }, inEast);
      const { namespace } = neighbour;
      const values = { fullnameOverride: 'web', image: { tag: '1' }, service: { type: 'NodePort' } };
      const chart = repository.publish('web', '0.1.0', await helmCreate('web'));
      const app = await anApplication({ ...allIn, chart, values }, { ...inEast, namespace, name: 'web' });
      await Promise.all([app.untilStep(0, 0), neighbour.untilStep(0, 0)]);
      const [before] = await app.list('east', kinds.service);

      const spec = { message: 'Big sale', author: { type: 'user', name: 'operator' } };
      await cluster.kube.create(rolloutBlock, { metadata: { namespace, name: 'sale' }, spec });
      expect((await neighbour.untilCondition('Blocked', 'True')).message).toContain('Big sale');
      // The API server takes a while to enforce a new policy.
      await app.eventually('admission refuses a deletion', () =>
        cluster.kubectl('delete', 'application', 'shop', '-n', namespace, '--dry-run=server').then(
          () => false,
          ({ message }) => message.includes(`blocked by RolloutBlock ${namespace}/sale: Big sale`),
        ),
      );
      await app.edit({
        metadata: { annotations: { 'shipper.booking.com/rollout-block.override': `${namespace}/sale` } },
        spec: { template: { values: { image: { tag: '2' }, service: { port: 8080 } } } },
      });
      expect(isComplete(await app.untilStep(1, 0))).toBe(true);
      await Promise.all([app.untilPods('2 1/1'), neighbour.untilPods('1.1.0 1/1')]);
      const [after] = await app.list('east', kinds.service);
      expect([after.spec.ports[0].port, after.spec.clusterIP]).toEqual([8080, before.spec.clusterIP]);
    },
    STORY_MS,
  );
});

it(
  'holds a step while a cluster is cut off, and aborts in the other once it has stopped for good',
  async () => {
    const app = await aRunningApplication({ values: { replicaCount: 2 } });
    const { west } = cluster.members;
    const untilWestIsNamed = () =>
      app.untilNewest('west is named', ({ status }) =>
        conditionOf(status.strategy, 'ContenderAchievedInstallation').message?.startsWith('west: '),
      );
    await app.setTag('2');
    await app.untilStep(1, 0);

    west.cut();
    await app.stepTo(1);
    expect((await untilWestIsNamed()).status.achievedStep.step).toBe(0);
    await app.untilPods('1.1.0 2/2, 2 0/1');
    west.resume();
    await app.untilStep(1, 1);
    await app.untilPods('1.1.0 1/1, 2 1/1');

    await app.edit({ metadata: { annotations: { 'towpath.dev/waves': '[east]' } } });
    await cluster.denials.check(west);
    delete cluster.members.west;
    await west.stop();
    await app.stepTo(2);
    await app.untilPods('2 2/2', ['east']);
    expect(isComplete(await untilWestIsNamed())).toBe(false);

    await app.abort();
    await app.untilPods('1.1.0 2/2', ['east']);
    await app.untilCondition('Aborting', 'True');
  },
  STORY_MS,
);
