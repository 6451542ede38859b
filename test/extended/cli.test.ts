import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import { type LocalCluster, startCluster } from '../../infra/local/cluster/index.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { flakyLink } from '../support/flaky-link.ts';
import { kubectl } from '../support/kubectl.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { START_TIMEOUT_MS } from '../support/sandbox.ts';
import { until } from '../support/until.ts';

const CHECKOUT = resolve('.');
const home = mkdtempSync(join(tmpdir(), 'towpath-user-'));
const started: ReturnType<typeof towpath>[] = [];

/** The command as a user runs it from another directory, in a process group of its own as under a shell. */
function towpath(args: string[], env: object = {}) {
  const child = spawn('npm', ['--prefix', CHECKOUT, 'run', '-s', 'towpath', '--', ...args], {
    cwd: home,
    env: { ...process.env, ...env },
    detached: true,
  });
  const closed = once(child, 'close');
  const command = {
    stdout: '',
    stderr: '',
    exitCode: closed.then(() => child.exitCode),
    prints: (pattern: RegExp) =>
      until(`it prints ${pattern}`, () => pattern.exec(command.stdout + command.stderr), {
        timeoutMs: 100_000,
        explain: () => command.stdout + command.stderr,
      }),
    ready: () => command.prints(/^towpath is ready$/m),
    pressCtrlC: () => process.kill(-child.pid!, 'SIGINT'),
    terminate: () => child.kill('SIGTERM'),
  };
  child.stdout.on('data', (data) => (command.stdout += data));
  child.stderr.on('data', (data) => (command.stderr += data));
  started.push(command);
  return command;
}

afterEach(async () => {
  for (const command of started.splice(0)) {
    command.terminate();
    await command.exitCode;
  }
});
afterAll(() => rmSync(home, { recursive: true }));

const apply = (kubeconfig: string, namespace: string, object: object) =>
  kubectl(kubeconfig, ['apply', '-n', namespace, '-f', '-'], JSON.stringify(object));
const phaseOf = (kubeconfig: string, namespace: string) =>
  kubectl(kubeconfig, ['get', 'rollout', 'shop', '-n', namespace, '-o', 'jsonpath={.status.phase}']);
const untilHealthy = (kubeconfig: string, namespace: string) =>
  until('shop is healthy', async () => (await phaseOf(kubeconfig, namespace)) === 'Healthy', {
    explain: () => started.at(-1)!.stdout,
  });

/** A process says where it keeps its files in its arguments. */
async function processesUsing(directory: string) {
  const ps = spawn('ps', ['-A', '-ww', '-o', 'args']);
  const lines = (await ps.stdout.toArray()).join('').split('\n');
  return lines.filter((line) => line.includes(directory));
}

describe('towpath up', () => {
  it(
    'runs a Rollout applied with kubectl, serves metrics, and leaves nothing behind on Ctrl-C',
    async () => {
      const temporary = mkdtempSync(join(home, 't-'));
      const up = towpath(['up', '--metrics-port', '0'], { TMPDIR: temporary });
      await up.ready();
      const [, kubeconfig] = await up.prints(/^kubeconfig: (.+)$/m);
      const [, metricsUrl] = await up.prints(/^metrics: (http:\/\/127\.0\.0\.1:\d+\/metrics)$/m);

      await apply(kubeconfig!, 'default', canaryRollout('shop'));
      await untilHealthy(kubeconfig!, 'default');
      await up.prints(/^\d\d:\d\d:\d\d INFO +rollout +reconciled .*default\/shop/m);
      const metrics = await until('a reconcile is counted', async () => {
        const text = await (await fetch(metricsUrl!)).text();
        return /^towpath_reconciles_total\{service="rollout"\} [1-9]/m.test(text) && text;
      });
      expect(metrics).toMatch(/^rollout_info\{namespace="default",name="\w+",strategy="canary"/m);
      expect(metrics).toMatch(/^towpath_duration_seconds_count\{service="rollout"\} [1-9]/m);
      expect(await processesUsing(temporary)).not.toEqual([]);

      up.pressCtrlC();
      await up.exitCode;
      expect(await processesUsing(temporary)).toEqual([]);
      expect(existsSync(kubeconfig!)).toBe(false);
      expect(up.stdout).not.toMatch(/ (WARN|ERROR) /);
    },
    START_TIMEOUT_MS,
  );
});

describe('towpath run', () => {
  let cluster: LocalCluster;
  beforeAll(async () => void (cluster = await startCluster()), START_TIMEOUT_MS);
  afterAll(() => cluster?.stop());

  it('waits for the API server, installs the CRD, keeps to its namespaces and survives a taken port', async () => {
    const link = await flakyLink(cluster);
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const port = String((squatter.address() as AddressInfo).port);
    for (const namespace of ['ours', 'theirs'])
      await kubectl(cluster.kubeconfig, ['create', 'ns', namespace]);
    try {
      link.cut();
      const scope = ['--namespace', 'ours', '--namespace', 'default', '--controllers', 'rollout'];
      const run = towpath(['run', '--kubeconfig', link.kubeconfig, '--metrics-port', port, ...scope]);
      await run.prints(/^warning: .* the API server at https:.* Trying again in 1 s\.$/m);
      link.mend();
      await run.ready();

      for (const namespace of ['theirs', 'ours'])
        await apply(cluster.kubeconfig, namespace, canaryRollout('shop'));
      await untilHealthy(cluster.kubeconfig, 'ours');

      expect(await phaseOf(cluster.kubeconfig, 'theirs')).toBe('');
      expect(run.stdout).toContain('CRD rollouts.argoproj.io: created');
      expect(run.stderr).toContain(`warning: metrics are not served: port ${port} is taken`);
      run.terminate();
      expect(await run.exitCode).toBe(0);
    } finally {
      squatter.close();
      link.close();
    }
  });

  it("resyncs at start, and runs the context's credential plugin in the user's own environment", async () => {
    const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
    const decode = (field: string) => Buffer.from(config.users[0].user[field], 'base64').toString();
    const status = {
      clientCertificateData: decode('client-certificate-data'),
      clientKeyData: decode('client-key-data'),
      expirationTimestamp: '2100-01-01T00:00:00Z',
    };
    const [plugin, credential, seen] = ['plugin', 'credential', 'seen'].map((name) => join(home, name));
    writeFileSync(credential!, JSON.stringify({ kind: 'ExecCredential', status }));
    const report = '$AWS_ACCESS_KEY_ID $AWS_PROFILE $AWS_REGION ${AWS_ENDPOINT_URL_DYNAMODB-unset} $1';
    writeFileSync(plugin!, `#!/bin/sh\necho "${report}" >> '${seen}'\ncat '${credential}'\n`, {
      mode: 0o755,
    });
    const exec = { command: plugin, args: ['two $words'], env: [{ name: 'AWS_REGION', value: 'eu-west-1' }] };
    config.users.push({ name: 'plugin', user: { exec } });
    config.contexts.push({ name: 'other', context: { cluster: config.clusters[0].name, user: 'plugin' } });
    mkdirSync(join(home, 'kube'));
    writeFileSync(join(home, 'kube/config'), JSON.stringify(config));

    const args = ['run', '--kubeconfig', 'kube/config', '--context', 'other', '--metrics-port', '0'];
    const run = towpath(args, { AWS_ACCESS_KEY_ID: 'the-users', AWS_PROFILE: 'work' });
    await run.ready();
    await run.prints(/resync +resynced/);

    const calls = readFileSync(seen!, 'utf8').trim().split('\n');
    // The command itself, the watcher and the resync.
    expect(calls.length).toBeGreaterThanOrEqual(3);
    expect(new Set(calls)).toEqual(new Set(['the-users work eu-west-1 unset two $words']));
  });

  it('registers the holding webhook once the API server has reached it, and removes it on exit', async () => {
    const registered = async () =>
      (await cluster.kube.list<any>(kinds.mutatingWebhookConfiguration)).map(
        ({ webhooks }) => webhooks[0].name,
      );
    const run = towpath([
      'run',
      '--kubeconfig',
      cluster.kubeconfig,
      '--controllers=batch',
      '--metrics-port=0',
    ]);
    await run.ready();
    expect(await registered()).toEqual(['hold.towpath.dev']);

    run.terminate();
    expect([await run.exitCode, await registered()]).toEqual([0, []]);
  });

  it("names a missing kubeconfig in one line, as a path in the user's directory", async () => {
    const run = towpath(['run', '--kubeconfig', 'absent']);

    expect(await run.exitCode).toBe(1);
    expect(run.stderr).toMatch(/^error: Cannot read the kubeconfig \S*towpath-user-\w+\/absent: .*\n$/);
  });
});
