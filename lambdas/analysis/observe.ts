import { type Check, checksOf } from '../../shared/analysis/checks.ts';
import { providerProblem } from '../../shared/analysis/providers/index.ts';
import { isFinished } from '../../shared/analysis/run.ts';
import { type AnalysisRun, analysisRunSchema } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { otherController } from '../../shared/api/argo/leader.ts';
import { type Parsed, parseObject } from '../../shared/api/parse.ts';
import type { Reads } from '../../shared/kube/api.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Rival } from '../../shared/kube/rival.ts';
import type { Key } from '../../shared/runtime/key.ts';
import { coversNamespace, inScope } from '../../shared/runtime/scope.ts';
import type { Settings } from '../../shared/runtime/settings.ts';
import { type Jobs, readJobs } from './jobs/observe.ts';

export type Snapshot =
  | { state: 'not-ours' }
  | { state: 'contested'; rival: Rival }
  | { state: 'invalid'; object: KubeObject; problem: string }
  | { state: 'finished'; run: AnalysisRun; jobs: Jobs }
  | Active;

export interface Active {
  state: 'active';
  run: AnalysisRun;
  checks: Check[];
  /** Its unknown fields. */
  warnings: string[];
  jobs: Jobs;
}

const notOurs: Snapshot = { state: 'not-ours' };

export async function observe({ namespace, name }: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  if (!coversNamespace(settings.scope, namespace)) return notOurs;
  const [object, rival] = await Promise.all([
    reads.get({ kind: argoKinds.analysisRun, namespace, name }),
    otherController(reads, settings),
  ]);
  if (!object || object.metadata.deletionTimestamp) return notOurs;
  if (!inScope(settings.scope, argoKinds.analysisRun, object)) return notOurs;
  if (rival) return { state: 'contested', rival };

  const parsed = parseObject(analysisRunSchema, object);
  if (!parsed.ok) return { state: 'invalid', object, problem: parsed.problem };
  const run = parsed.value;
  if (isFinished(run.status?.phase)) return { state: 'finished', run, jobs: await readJobs(reads, run, []) };

  const checks = validate(run);
  if (!checks.ok) return { state: 'invalid', object, problem: checks.problem };
  const jobs = await readJobs(reads, run, checks.value);
  return { state: 'active', run, checks: checks.value, warnings: parsed.warnings, jobs };
}

/** The settings of a provider that uses secrets can be checked only when they are read, at each measurement. */
function validate({ spec }: AnalysisRun): Parsed<Check[]> {
  const checks = checksOf(spec);
  for (const { name, metric, secrets } of checks.ok ? checks.value : []) {
    const problem = secrets.length > 0 || metric.provider.job ? undefined : providerProblem(metric);
    if (problem) return { ok: false, problem: `metric "${name}": ${problem}` };
  }
  return checks;
}
