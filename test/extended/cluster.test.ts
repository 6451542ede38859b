import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { startCluster, type LocalCluster } from '../../infra/local/cluster/index.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { connect } from '../../shared/kube/connect.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { controllerReference } from '../../shared/kube/object.ts';
import { kubectl as runKubectl } from '../support/kubectl.ts';
import { until } from '../support/until.ts';

const namespace = 'default';
const errors: Error[] = [];
let cluster: LocalCluster;
let programs: Record<string, string>;
let scratch: string;

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'towpath-'));
  programs = await findPrograms(['kubectl', 'kube-apiserver']);
  cluster = await startCluster({ audit: true, onError: (error) => errors.push(error) });
}, 600_000);

afterAll(async () => {
  await cluster?.stop();
  rmSync(scratch, { recursive: true, force: true });
});

const eventually = (check: () => unknown) =>
  until('an expectation holds', async () => {
    await check();
    return true;
  });

const kubectl = (...args: string[]) => runKubectl(cluster.kubeconfig, args);

const get = (kind, name): Promise<any> => cluster.kube.get({ kind, namespace, name });
const podsOf = (app): Promise<any[]> => cluster.kube.list(kinds.pod, { labelSelector: `app=${app}` });
const readyPods = async (app) => (await get(kinds.deployment, app)).status.readyReplicas ?? 0;

const template = (app, { image = 'shop:v1', annotations = {}, restartPolicy = 'Always' } = {}) => ({
  metadata: { labels: { app }, annotations },
  spec: { restartPolicy, containers: [{ name: 'main', image }] },
});

const deploy = (name, replicas, options = {}, where = namespace) =>
  cluster.kube.create(kinds.deployment, {
    metadata: { name, namespace: where },
    spec: { replicas, selector: { matchLabels: { app: name } }, template: template(name, options) },
  });

async function listen(answer: string) {
  const server = createServer((request, response) => response.end(`${answer} ${request.url}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as any).port, close: () => server.close().closeAllConnections() };
}

describe('simulated pods', () => {
  it('become ready on the node, each with its own address, and go when their owner goes', async () => {
    await deploy('many', 30);
    await eventually(async () => expect(await readyPods('many')).toBe(30));
    const pods = await podsOf('many');
    expect(new Set(pods.map((pod) => pod.spec.nodeName))).toEqual(new Set(['sandbox']));
    expect(new Set(pods.map((pod) => pod.status.podIP)).size).toBe(30);

    await cluster.kube.delete({ kind: kinds.deployment, namespace, name: 'many' });
    await eventually(async () => expect(await podsOf('many')).toEqual([]));

    const writes = (await cluster.requests()).filter(
      ({ user, verb, objectRef }) =>
        user.username === 'system:kubelet' && verb === 'patch' && objectRef?.name?.startsWith('many-'),
    );
    expect(writes.filter((write) => write.responseStatus?.code === 200)).toHaveLength(30);
  });

  it('start late when asked to', async () => {
    await deploy('late', 1, { annotations: { 'sandbox.towpath.dev/start-seconds': '1' } });
    await eventually(async () => expect(await readyPods('late')).toBe(1));
    const [{ status }] = await podsOf('late');
    expect(
      Date.parse(status.containerStatuses[0].state.running.startedAt) - Date.parse(status.startTime),
    ).toBe(1000);
  });

  it.each([
    ['unready', /0\/1 +Running/],
    ['unpullable', /0\/1 +ImagePullBackOff/],
    ['failing', /0\/1 +CrashLoopBackOff/],
  ])('with the tag %s look to kubectl as real ones would', async (word, line) => {
    await deploy(word, 1, { image: `shop:v2-${word}` });
    await eventually(async () =>
      expect(await kubectl('get', 'pods', `--selector=app=${word}`)).toMatch(line),
    );
    expect(await readyPods(word)).toBe(0);
  });

  it('can be made unready and ready again', async () => {
    await deploy('flapping', 2);
    await eventually(async () => expect(await readyPods('flapping')).toBe(2));
    const [{ metadata }] = await podsOf('flapping');
    await cluster.setPodReady(metadata, false);
    await eventually(async () => expect(await readyPods('flapping')).toBe(1));
    await cluster.setPodReady(metadata, true);
    await eventually(async () => expect(await readyPods('flapping')).toBe(2));
  });

  it.each([
    ['passes', 'Never', { 'sandbox.towpath.dev/exit-code': '0' }, {}, 'CompletionsReached'],
    ['fails', 'Never', { 'sandbox.towpath.dev/exit-code': '3' }, {}, 'BackoffLimitExceeded'],
    ['restarts', 'OnFailure', { 'sandbox.towpath.dev/exit-code': '3' }, {}, 'BackoffLimitExceeded'],
    [
      'overruns',
      'Never',
      { 'sandbox.towpath.dev/run-seconds': '999' },
      { activeDeadlineSeconds: 1 },
      'DeadlineExceeded',
    ],
  ])('end a Job that %s', async (name, restartPolicy, annotations, limits, reason) => {
    await cluster.kube.create(kinds.job, {
      metadata: { name, namespace },
      spec: { backoffLimit: 0, ...limits, template: template(name, { restartPolicy, annotations }) },
    });
    const ending = expect.objectContaining({ type: name === 'passes' ? 'Complete' : 'Failed', reason });
    await eventually(async () =>
      expect((await get(kinds.job, name)).status.conditions).toContainEqual(ending),
    );
  });

  it('go with their namespace', async () => {
    await cluster.kube.create(kinds.namespace, { metadata: { name: 'brief' } });
    await deploy('brief', 1, {}, 'brief');
    await eventually(async () => expect(await podsOf('brief')).toHaveLength(1));
    await cluster.kube.delete({ kind: kinds.namespace, name: 'brief' });
    await eventually(async () => expect(await podsOf('brief')).toEqual([]));
  });
});

describe('a watch', () => {
  it.each(['0', ''])('from version "%s" begins with what exists', async (resourceVersion) => {
    const watch = cluster.kube
      .watch(kinds.node, { resourceVersion, timeoutSeconds: 60 })
      [Symbol.asyncIterator]();
    const { value } = await watch.next();
    await watch.return?.();
    expect(value).toMatchObject({ type: 'ADDED', object: { metadata: { name: 'sandbox' } } });
  });
});

describe('the service proxy', () => {
  const request = () =>
    kubectl('get', '--raw', '/api/v1/namespaces/default/services/web:80/proxy/hello?to=you');

  it('reaches the local server that stands in for a pod, and nothing else', async () => {
    await deploy('web', 1);
    await cluster.kube.create(kinds.service, {
      metadata: { name: 'web', namespace },
      spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] },
    });
    const server = await listen('web answers');
    const route = { namespace, labels: { app: 'web' }, port: 8080, to: server.port };
    try {
      for (const other of [{ port: 9090 }, { labels: { app: 'other' } }, { namespace: 'other' }]) {
        cluster.servePods({ ...route, ...other });
      }
      await eventually(() => expect(request()).rejects.toThrow('Nothing in the sandbox serves this address'));

      const undo = cluster.servePods(route);
      expect(await request()).toBe('web answers /hello?to=you');
      undo();
      await expect(request()).rejects.toThrow('Nothing in the sandbox serves this address');
    } finally {
      server.close();
    }
    cluster.servePods(route);
    await expect(request()).rejects.toThrow('The local server for this pod does not answer');
  });
});

describe('another user', () => {
  it('has only what RBAC grants, cannot block the deletion of an owner, and shows in the audit log', async () => {
    const path = await cluster.kubeconfigFor('writer, "the"', ['others', 'writers']);
    const kube = await connect({ signIn: 'kubeconfig', path });
    const owner = await deploy('owner', 0);
    const create = (name, ownerReferences: any[] = []) =>
      kube.create(kinds.secret, { metadata: { name, namespace, ownerReferences } });
    try {
      await expect(create('early')).rejects.toThrow('cannot create resource "secrets"');
      await kubectl('create', 'role', 'writer', '--verb=create,delete', '--resource=secrets');
      await kubectl('create', 'rolebinding', 'writer', '--role=writer', '--group=writers');
      await eventually(() => create('granted'));
      await expect(create('owned', [controllerReference(kinds.deployment, owner)])).rejects.toThrow(
        'cannot set blockOwnerDeletion',
      );
    } finally {
      kube.close();
    }
    const requests = (await cluster.requests()).filter(({ user }) => user.username === 'writer, "the"');
    expect(requests[0]).toMatchObject({ verb: 'create', responseStatus: { code: 403 } });
    expect(requests.filter(({ responseStatus }) => responseStatus?.code === 201)).toHaveLength(1);
  });
});

describe('the life of a cluster', () => {
  function processes() {
    const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
      .trim()
      .split('\n');
    return lines
      .map((line) => line.trim().split(/ +/))
      .map(([pid, parent, state, ...args]) => ({
        pid: Number(pid),
        parent: Number(parent),
        state,
        command: args.join(' '),
      }))
      .filter(({ state }) => !state.startsWith('Z'));
  }

  const descendantsOf = (pid, all = processes()) =>
    all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);

  const survivorsOf = (started) =>
    processes().filter(({ pid }) => started.some((other) => other.pid === pid));

  /** Starts a second cluster in a process of its own, with a temporary directory of its own. */
  function startElsewhere(options = {}, env = {}) {
    const TMPDIR = mkdtempSync(join(scratch, 't'));
    const module = new URL('../../infra/local/cluster/index.ts', import.meta.url).href;
    const code = `const { startCluster } = await import(${JSON.stringify(module)});
      console.log((await startCluster(${JSON.stringify(options)})).url);
      process.stdin.on('end', () => process.exit()).resume();`;
    const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', code], {
      env: { ...process.env, TMPDIR, TSX_DISABLE_CACHE: '1', ...env },
      detached: true,
    });
    let stderr = '';
    child.stderr.on('data', (text) => (stderr += text));
    const url = new Promise((resolve, reject) => {
      child.stdout.once('data', (line) => resolve(String(line).trim()));
      child.once('close', () => reject(new Error(stderr)));
    });
    return {
      pid: child.pid!,
      url,
      leftovers: () => readdirSync(TMPDIR).filter((name) => name.startsWith('towpath')),
    };
  }

  it('survives a lost race for its port, runs beside another, and leaves nothing after SIGKILL', async () => {
    const rival = await listen('taken');
    const bin = mkdtempSync(join(scratch, 'bin'));
    const script = `#!/bin/sh
      [ -e "$0.lost" ] || { : > "$0.lost"; set -- "$@" --secure-port=${rival.port}; }
      exec "${programs['kube-apiserver']}" "$@"`;
    writeFileSync(join(bin, 'kube-apiserver'), script, { mode: 0o755 });

    const other = startElsewhere({}, { TOWPATH_BIN: `${bin}:${process.env.TOWPATH_BIN ?? ''}` });
    const url = await other.url.finally(rival.close);
    const started = descendantsOf(other.pid);
    const files = other.leftovers();
    process.kill(other.pid, 'SIGKILL');

    expect(existsSync(join(bin, 'kube-apiserver.lost'))).toBe(true);
    expect(url).not.toBe(cluster.url);
    expect(started.map(({ command }) => command).join()).toMatch(
      /etcd.*kube-apiserver.*kube-controller-manager/,
    );
    expect(files).toHaveLength(1);
    await eventually(() => expect([...survivorsOf(started), ...other.leftovers()]).toEqual([]));
  });

  it('leaves nothing after a Ctrl-C in mid-start', async () => {
    const other = startElsewhere();
    const ended = other.url.catch(() => {});
    await eventually(() =>
      expect(
        descendantsOf(other.pid)
          .map(({ command }) => command)
          .join(),
      ).toContain('kube-apiserver'),
    );
    const started = descendantsOf(other.pid);
    process.kill(-other.pid, 'SIGINT');
    await ended;
    await eventually(() => expect([...survivorsOf(started), ...other.leftovers()]).toEqual([]));
  });

  it('shows the log of a program that will not start, and leaves nothing', async () => {
    const other = startElsewhere({ apiServerFlags: ['--no-such-flag'] });
    await expect(other.url).rejects.toThrow(
      /kube-apiserver exited \(1\) before it was ready[^]*unknown flag: --no-such-flag/,
    );
    expect(other.leftovers()).toEqual([]);
  });

  it('reports a program that dies, and leaves nothing after stop()', async () => {
    expect(errors).toEqual([]);
    const started = descendantsOf(process.pid).filter(({ command }) => /etcd|kube-|towpath-/.test(command));
    const manager = started.find(({ command }) =>
      command.includes(`--kubeconfig=${dirname(cluster.kubeconfig)}`),
    );
    process.kill(manager.pid, 'SIGKILL');
    await eventually(() => expect(String(errors)).toContain('kube-controller-manager exited (SIGKILL)'));

    await cluster.stop();
    expect(existsSync(dirname(cluster.kubeconfig))).toBe(false);
    await eventually(() => expect(survivorsOf(started)).toEqual([]));
    expect(errors).toHaveLength(1);
  });
});
