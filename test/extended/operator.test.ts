import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { quickExample } from '../e2e/routers/scenario.ts';
import { serve } from '../support/http-server.ts';
import { runCommand } from '../support/operator.ts';
import { useSandbox } from '../support/sandbox.ts';

const cluster = useSandbox();

/** The whole command but its process, which would cost a second or two each time. */
const towpath = (line: string, kubeconfig = cluster.sandbox.kubeconfig) =>
  runCommand([...line.split(' '), '--kubeconfig', kubeconfig, '-n', cluster.namespace]);

const canaryWeight = async () => {
  const { annotations } = (await cluster.get(kinds.ingress, 'shop')).metadata;
  const { TargetGroups } = JSON.parse(
    annotations['alb.ingress.kubernetes.io/actions.shop-stable'],
  ).ForwardConfig;
  return TargetGroups.find(({ ServiceName }) => ServiceName === 'shop-canary').Weight;
};

async function updateWith(steps: object[]) {
  await cluster.apply(...quickExample('examples/routers/alb.yaml'));
  await cluster.patch(argoKinds.rollout, 'shop', { spec: { replicas: 2, strategy: { canary: { steps } } } });
  await cluster.untilRollout('shop', { phase: 'Healthy' });
  await cluster.argo.setImage('shop', 'shop:v2');
}

describe("the operator's command", () => {
  it('follows, explains, aborts, retries, promotes and undoes a release', async () => {
    await updateWith([{ setWeight: 50 }, { pause: {} }]);
    expect((await towpath('status shop --wait --timeout 1m')).code).toBe(5);
    expect((await towpath('status shop')).out).toMatch(/50% canary +revision 2/);

    // All that a viewer may do.
    await cluster.kubectl('create', 'clusterrole', 'reader', '--verb=get,list', '--resource=*.*');
    await cluster.kubectl('create', 'clusterrolebinding', 'reader', '--clusterrole=reader', '--user=reader');
    const reader = await cluster.sandbox.kubeconfigFor('reader', []);
    await cluster.until('RBAC has caught up', async () => (await towpath('check', reader)).code === 0);
    expect((await towpath('explain shop -o json', reader)).json.waitingFor).toBe('a promote command');
    expect(await towpath('abort shop', reader)).toMatchObject({
      code: 1,
      err: expect.stringContaining('forbidden'),
    });

    // The deployed function races this one to every move.
    expect((await towpath('abort shop --direct --timeout 1m')).code).toBe(0);
    expect(await canaryWeight()).toBe(0);

    await towpath('retry shop');
    await towpath('status shop --wait --timeout 1m');
    await towpath('promote shop');
    expect((await towpath('status shop --wait --timeout 1m')).code).toBe(0);

    expect((await towpath('undo shop')).out).toContain('back to revision 1 (shop:v1)');
    await cluster.untilRollout('shop', { phase: 'Paused' });
    expect(await cluster.list(kinds.replicaSet)).toHaveLength(2);
  });

  it('measures, and aborts, with every function stopped', async () => {
    const server = await serve(() => ({ errors: 0 }));
    const metrics = [
      { name: 'errors', successCondition: 'result.errors == 0', provider: { web: { url: server.url } } },
    ];
    await cluster.apply({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name: 'errors' },
      spec: { metrics },
    });
    await updateWith([
      { pause: {} },
      { setWeight: 50 },
      { analysis: { templates: [{ templateName: 'errors' }] } },
      { pause: {} },
    ]);
    await cluster.untilRollout('shop', { phase: 'Paused' });
    const mappings = ['rollout', 'analysis'].flatMap((name) => {
      const { mapping, resync } = cluster.runner.controller(name);
      return [mapping, resync.mapping];
    });
    await Promise.all(mappings.map((mapping) => mapping.pause()));
    try {
      await towpath('promote shop');
      expect((await towpath('reconcile shop --wait --timeout 1m')).code).toBe(5);
      expect([server.requests.length, await canaryWeight()]).toEqual([1, 50]);

      await towpath('abort shop');
      expect((await towpath('explain shop')).out).toMatch(/Next writes[^]*ingress\/shop/);
      expect(await canaryWeight()).toBe(50);
      expect((await towpath('abort shop --direct --timeout 1m')).code).toBe(0);
      expect(await canaryWeight()).toBe(0);
    } finally {
      for (const mapping of mappings) mapping.resume();
      await server.stop();
    }
  });

  it('finds a cut role and a rival, each with a fix that works', async () => {
    const problems = async () =>
      (await towpath('doctor -o json')).json.findings.filter(({ level }) => level === 'problem');
    await cluster.until('the doctor finds nothing', async () => (await problems()).length === 0);

    await cluster.kube.jsonPatch({ kind: kinds.clusterRole, name: 'towpath:service' }, [
      { op: 'remove', path: '/rules/0' },
    ]);
    cluster.allowDenials(/service/);
    await cluster.kubectl('create', 'deployment', 'argo', '--image=quay.io/argoproj/argo-rollouts:v1.9.1');
    const [rbac, rival, ...others] = await problems();
    expect([rbac.message, rival.message, others]).toEqual([
      expect.stringContaining('ClusterRole towpath:service may not'),
      expect.stringContaining('runs the controller of Argo Rollouts'),
      [],
    ]);

    // Under the name by which kubectl knows a plugin.
    const plugin = join(dirname(cluster.sandbox.kubeconfig), 'kubectl-towpath');
    symlinkSync(resolve('cli/main.ts'), plugin);
    const run = (...words: string[]) =>
      promisify(execFile)(process.execPath, ['--import', 'tsx', plugin, ...words]);
    await Promise.all([
      run(...rbac.command.split(' ').slice(1)),
      cluster.kubectl(...rival.command.split(' ').slice(1)),
    ]);
    expect(await problems()).toEqual([]);
    await expect(run('promote', '--help')).resolves.toMatchObject({
      stdout: expect.stringContaining('Usage: kubectl towpath promote'),
    });
  });
});
