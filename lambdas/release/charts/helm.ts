import { execFile, type ExecFileException } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { HELM_VARIABLE } from '../../../shared/plan/settings.ts';
import { ChartError } from './chart.ts';
import { limits, MIB } from './limits.ts';

export interface Rendering {
  values?: unknown;
  releaseName: string;
  namespace: string;
}

const FLAGS = [
  '--values=values.json',
  // Or `.Capabilities` would change with the build of Helm.
  '--kube-version=1.34.0',
  // So that they are installed or refused like any other object.
  '--include-crds',
  // Helm follows a schema's `$ref` to any URL or local file, past the guarded client.
  '--skip-schema-validation',
];

/**
 * Node cannot limit a child's memory, and a template that took all of it would take the function too. The limit
 * of CPU time ends a Helm whose parent has been killed. Arguments pass through `"$@"`, and are never shell text.
 */
const WITHIN_LIMITS = `ulimit -d ${limits.helmBytes / 1024}; ulimit -t ${(4 * limits.renderMs) / 1000}; exec "$@"`;

/** JSON leaves these as they are, and YAML, which Helm reads it as, refuses or folds them. */
const NOT_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

const broken = (message: string) => new ChartError('BrokenChartSpec', message);

/** What `helm template` prints. Helm is given two files, no environment and so no cluster. */
export async function runHelm(
  archive: Buffer,
  { values, releaseName, namespace }: Rendering,
  timeout: number = limits.renderMs,
): Promise<string> {
  const helm = process.env[HELM_VARIABLE];
  if (!helm) throw new Error(`${HELM_VARIABLE} is not set`);
  const cwd = await mkdtemp(join(tmpdir(), 'towpath-helm-'));
  try {
    await writeFile(join(cwd, 'chart.tgz'), archive);
    await writeFile(join(cwd, 'values.json'), JSON.stringify(values ?? {}).replace(NOT_YAML, escaped));
    const command = [
      helm,
      'template',
      ...FLAGS,
      `--namespace=${namespace}`,
      '--',
      releaseName,
      './chart.tgz',
    ];
    const { stdout } = await promisify(execFile)('/bin/sh', ['-c', WITHIN_LIMITS, 'sh', ...command], {
      cwd,
      env: {},
      timeout,
      killSignal: 'SIGKILL',
      maxBuffer: limits.outputBytes,
    }).catch((error: ExecFileException) => {
      throw explain(error, timeout);
    });
    return stdout;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

function explain({ code, killed, signal, stderr = '' }: ExecFileException, timeout: number): ChartError {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
    return broken(`it renders to more than the limit of ${limits.outputBytes / MIB} MiB`);
  }
  if (code === 1) {
    // Warnings come first, and carry the time of day.
    const error = stderr.slice(Math.max(0, stderr.search(/^Error: /m)));
    return broken(error.replace(/^Error: |Use --debug flag.*/g, ''));
  }
  if (/^fatal error: .*(out of memory|cannot allocate memory)/m.test(stderr)) {
    return broken(`rendering needs more than the limit of ${limits.helmBytes / MIB} MiB of memory`);
  }
  return new ChartError(
    'ChartRepoInternal',
    killed
      ? `rendering took more than the limit of ${timeout / 1000} s`
      : `Helm ended with ${code ?? signal}: ${stderr.split('\n', 1)[0]}`,
  );
}
