import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { synthesize } from '../../infra/local/synthesize.ts';
import type { Intake } from '../../shared/plan/choices.ts';
import { until } from '../support/until.ts';
import { Fleet } from './fleet.ts';
import type { Usage } from './meter.ts';
import { fireResync } from './resync.ts';
import { towpath, type TowpathSide, using } from './sides.ts';
import { sum } from './statistics.ts';

const HOURS = 730;
export const MONTH = { rollouts: 200, releases: (50 * HOURS) / 24, resyncs: HOURS * 4 };
/** Releases fall in these hours, and a metric series is charged only for hours with data. */
const WORKING_SHARE = 10 / 24;
const SAMPLED = 5;
/** Five long polls of 20 s, always open. */
const IDLE_POLLS = 5 * 180 * HOURS;

/** One every 5 s. The row is taken to fit in one write unit of 1 KB. */
const CHECKPOINTS = 720 * HOURS;

/** Dollars: us-east-1 list prices for arm64, with no free tier. */
const PRICE = {
  gbSecond: 0.0000133334,
  invocation: 0.2e-6,
  sqsRequest: 0.4e-6,
  tableWrite: 0.625e-6,
  tableRead: 0.125e-6,
  event: 1e-6,
  logByte: 0.5e-9,
  series: 0.3,
  alarmMetric: 0.1,
  dashboard: 3,
  secret: 0.4,
};

/** Dollars a month, by item. */
export async function monthlyBill(intake: Intake): Promise<Record<string, number>> {
  const { release, resync } = await using(towpath({ intake, delayed: true }), measure);
  const { blueprint, ofType } = await deployed(intake);
  const gigabytes = Object.fromEntries(blueprint.functions.map((each) => [each.name, each.memoryMb / 1024]));
  const cost = (usage: Usage, isCounted = (_name: string) => true) =>
    sum(
      Object.keys(usage.invocations)
        .filter(isCounted)
        .map(
          (name) =>
            usage.invocations[name]! * PRICE.invocation +
            (usage.milliseconds[name]! / 1000) * gigabytes[name]! * PRICE.gbSecond,
        ),
    );
  const services = (usage: Usage) =>
    usage.sqsRequests * PRICE.sqsRequest +
    usage.tableWrites * PRICE.tableWrite +
    usage.tableReads * PRICE.tableRead +
    usage.events * PRICE.event +
    usage.logBytes * PRICE.logByte;

  const perKey = (cost(resync, (name) => name !== 'resync') + services(resync)) / SAMPLED;
  const perResync = cost(resync, (name) => name === 'resync') + perKey * MONTH.rollouts;
  const isAlwaysOn = (series: string) => resync.series.has(series) || series.startsWith('watcher');
  const series = [...new Set([...release.series, ...resync.series])];
  const alarmMetrics = ofType('AWS::CloudWatch::Alarm').map(
    ({ Metrics }) => Metrics?.filter(({ MetricStat }) => MetricStat).length ?? 1,
  );
  return {
    watcher: (gigabytes.watcher ?? 0) * HOURS * 3600 * PRICE.gbSecond,
    checkpoints: gigabytes.watcher ? CHECKPOINTS * PRICE.tableWrite : 0,
    // The timer of its progress deadline wakes each once more, long after it was measured.
    releases: ((cost(release) + services(release)) / SAMPLED + perKey) * MONTH.releases,
    resyncs: perResync * MONTH.resyncs,
    'idle polls': blueprint.mappings.length * IDLE_POLLS * PRICE.sqsRequest,
    secret: ofType('AWS::SecretsManager::Secret').length * PRICE.secret,
    metrics: sum(series.map((each) => (isAlwaysOn(each) ? 1 : WORKING_SHARE))) * PRICE.series,
    alarms: sum(alarmMetrics) * PRICE.alarmMetric,
    dashboard: ofType('AWS::CloudWatch::Dashboard').length * PRICE.dashboard,
  };
}

/** A few releases of pods that take a while to start, and one resync. */
async function measure(side: TowpathSide) {
  const { cluster, runner, meter } = side;
  const fleet = await Fleet.of(cluster.kube, 'billed', SAMPLED, async ({ spec }) => {
    spec.template.metadata.annotations = { 'sandbox.towpath.dev/start-seconds': '2' };
  });
  // The webhook sends each key again after 45 s.
  async function lastKeys() {
    const after = Date.now() + (runner.invocations().webhook ? 47_000 : 0);
    await until('the last keys are due', () => Date.now() > after);
    await side.rest();
  }
  await lastKeys();

  meter.read();
  await fleet.release();
  await lastKeys();
  const release = meter.read();
  fleet.close();

  // The first is a cold start.
  for (let run = 0; run < 2; run++) {
    meter.read();
    await fireResync(side, { spreadSeconds: 3 });
    await until('every key is resynced', async () => {
      return (await runner.controller('rollout').resync.queue.inspect()).delayed.length === 0;
    });
    await side.rest();
  }
  return { release, resync: meter.read() };
}

async function deployed(intake: Intake) {
  const directory = await mkdtemp(join(tmpdir(), 'towpath-bill-'));
  try {
    const blueprint = await synthesize(directory, { intake });
    const { Resources } = JSON.parse(await readFile(join(directory, 'Local.template.json'), 'utf8'));
    const ofType = (type: string): any[] =>
      Object.values<any>(Resources).flatMap(({ Type, Properties }) => (Type === type ? [Properties] : []));
    return { blueprint, ofType };
  } finally {
    await rm(directory, { recursive: true });
  }
}
