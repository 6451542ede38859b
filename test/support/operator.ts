import { Command } from 'commander';
import { EXIT, Failure, messageOf } from '../../cli/operator/exit.ts';
import { addOperatorCommands } from '../../cli/operator/program.ts';
import { openSession, type Session } from '../../cli/operator/session.ts';
import { Screen } from '../../cli/terminal/screen.ts';
import { heartbeatOf } from '../../shared/install/heartbeat.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Ref } from '../../shared/kube/object.ts';
import { SETTINGS_ANNOTATION } from '../../shared/install/published-settings.ts';
import { apiServer } from '../simulation/model/api-server.ts';
import type { World } from '../simulation/model/world.ts';

export interface Ran {
  code: number;
  out: string;
  /** Warnings, and the one line of an error. */
  err: string;
  readonly json: any;
}

/** Runs a command line in this process. Its output goes to a pipe, or with `columns`, to a terminal with no colour. */
export async function runCommand(
  line: string | string[],
  connect = openSession,
  columns?: number,
): Promise<Ran> {
  const ran = {
    code: -1,
    out: '',
    err: '',
    get json() {
      return JSON.parse(this.out);
    },
  };
  const stream = (name: 'out' | 'err'): any => ({
    write: (text: string) => (ran[name] += text),
    isTTY: !!columns,
    columns,
  });
  const screen = new Screen(stream('out'), stream('err'), { NO_COLOR: '1' });
  const towpath = new Command('towpath').exitOverride().configureOutput({ writeErr() {} });
  addOperatorCommands(
    towpath,
    async (...given) => connect(...given, screen),
    (code) => (ran.code = code),
  );
  try {
    await towpath.parseAsync(Array.isArray(line) ? line : line.split(' '), { from: 'user' });
  } catch (error) {
    ran.code = error instanceof Failure ? error.exitCode : EXIT.error;
    ran.err += `${messageOf(error)}\n`;
  }
  return ran;
}

interface Extras {
  columns?: number;
  /** Runs as each of the command's writes arrives. */
  onWrite?: (target: Ref) => void;
  /** Lays other answers over the API server's. */
  kube?: (real: Session['kube']) => Partial<Session['kube']>;
}

/** Runs a command against a simulated cluster, whose time passes while the command waits. */
export function towpath(world: World, line: string | string[], extras: Extras = {}): Promise<Ran> {
  const real = apiServer(world.store, world.workloads, extras.onWrite ?? (() => {}));
  const connect: typeof openSession = ({ namespace = 'shop' }, _, screen) =>
    ({
      kube: { ...real, ...extras.kube?.(real) },
      orders: { ...real, ...extras.kube?.(real) },
      fleet: { connect: async (name: string) => world.members.get(name)!.kube },
      namespace,
      screen,
      cluster: { name: 'model', server: 'https://model.invalid', kubeconfig: 'config' },
      invocation: { program: ['towpath'], flags: [] },
      now: () => new Date(world.clock.now),
      pause: (ms: number) => world.run(ms / 1000),
      close() {},
    }) as any;
  return runCommand(line, connect, extras.columns);
}

export function addHeartbeat(world: World, { secondsAgo = 0, ...settings }: Record<string, any> = {}): void {
  const published = { scope: {}, controllers: ['rollout', 'experiment', 'analysis', 'service'], ...settings };
  world.store.create(kinds.lease, {
    metadata: {
      ...heartbeatOf(published.scope),
      labels: { 'app.kubernetes.io/managed-by': 'towpath' },
      annotations: { [SETTINGS_ANNOTATION]: JSON.stringify(published) },
    },
    spec: {
      renewTime: new Date(world.clock.now - secondsAgo * 1000).toISOString(),
      leaseDurationSeconds: 120,
    },
  });
}
