import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Host, onFreePort, startDaemon } from './cluster/daemon.ts';
import { createWorkspace } from './cluster/tether.ts';
import { findPrograms } from './programs.ts';
import { unwinding } from './unwind.ts';

export interface PrometheusOptions {
  /** Ports on 127.0.0.1 that serve `/metrics`. Scraping begins about five seconds after the start. */
  targets: number[];
  /** The contents of rule files, which are evaluated as often as it scrapes. */
  rules?: string[];
  /** @default local */
  job?: string;
  /** @default 1000 */
  scrapeEveryMs?: number;
  /** Told if it dies after the start. @default a line on stderr */
  onError?: (error: Error) => void;
  /** Abandons the start, and any installation. */
  signal?: AbortSignal;
}

export interface Prometheus {
  url: string;
  /** On 127.0.0.1. */
  port: number;
  stop(): Promise<void>;
}

/** A real Prometheus. It keeps nothing, and never outlives this process. */
export async function startPrometheus(options: PrometheusOptions): Promise<Prometheus> {
  const { targets, rules = [], job = 'local', scrapeEveryMs = 1000, signal } = options;
  const { onError = (error) => process.stderr.write(`${error.message}\n`) } = options;
  const { prometheus: path } = await findPrograms(['prometheus'], { signal });
  const workspace = await createWorkspace();
  const steps: (() => unknown)[] = [() => workspace.remove()];
  const host: Host = { workspace, onStop: (step) => steps.push(step), onError, signal };
  const stop = unwinding(steps);

  const config = {
    global: { scrape_interval: `${scrapeEveryMs}ms`, evaluation_interval: `${scrapeEveryMs}ms` },
    rule_files: ['*.rules'],
    scrape_configs: [
      { job_name: job, static_configs: [{ targets: targets.map((port) => `127.0.0.1:${port}`) }] },
    ],
  };
  try {
    await writeFile(join(workspace.directory, 'prometheus.yml'), stringify(config));
    for (const [index, text] of rules.entries())
      await writeFile(join(workspace.directory, `${index}.rules`), text);
    return await onFreePort(async (port) => {
      const url = `http://127.0.0.1:${port}`;
      const args = [`--web.listen-address=127.0.0.1:${port}`, `--web.external-url=${url}`];
      await startDaemon(host, { path, args, isReady: async () => (await fetch(`${url}/-/ready`)).ok });
      return { url, port, stop };
    });
  } catch (error) {
    await stop();
    throw error;
  }
}
