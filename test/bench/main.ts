import { execFileSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { Command, Option } from 'commander';
import { findPrograms } from '../../infra/local/programs.ts';
import { positive } from '../support/arguments.ts';
import { MONTH, monthlyBill } from './bill.ts';
import { STEPS } from './fleet.ts';
import { bundleLoad, peakMegabytes } from './footprint.ts';
import { type Latencies, latencyProbe } from './latency.ts';
import { duringEndlessResync, fireResync } from './resync.ts';
import { argo, DELAYS, type Side, towpath, using } from './sides.ts';
import { medians, repeat, sum } from './statistics.ts';
import { releaseOnce, type Throughput, throughput } from './throughput.ts';

const FLEET = 100;
const LARGE_FLEET = 1000;
const UNLIMITED = ['--qps=10000', '--burst=10000'];

function table(title: string, rows: Record<string, Record<string, number>>): void {
  const round = (value: number) => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
  const rounded = (row: object) =>
    Object.fromEntries(Object.entries(row).map(([name, n]) => [name, round(n)]));
  console.log(`\n${title}`);
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, rounded(row)])));
}

const ratio = (ours: Record<string, number>, theirs: Record<string, number>) =>
  Object.fromEntries(
    Object.keys(ours).flatMap((name) => (theirs[name] ? [[name, ours[name]! / theirs[name]]] : [])),
  );

const flat = (latencies: Latencies) =>
  Object.fromEntries(
    Object.entries(latencies).flatMap(([name, { median, p99 }]) => [
      [name, median],
      [`${name} p99`, p99],
    ]),
  );

const perStep = ({ invocations, ...rest }: Throughput) => ({
  ...rest,
  ...(invocations > 0 && { 'invocations a step': invocations / STEPS.length }),
});

/** Measures each side in turn, and adds Towpath's ratio to each of Argo's rows. */
async function compare(
  title: string,
  measure: (side: Side) => Promise<Record<string, number>>,
  lifted = false,
) {
  const { peer } = options;
  const rows = {
    Towpath: await using(towpath(), measure),
    'Towpath, with delays': await using(towpath({ delayed: true }), measure),
  };
  const peers = peer ? { Argo: [], ...(lifted && { 'Argo, unlimited': UNLIMITED }) } : {};
  for (const [name, flags] of Object.entries<string[]>(peers)) {
    rows[name] = await using(argo(peer, flags), measure);
    rows[`Towpath ÷ ${name}`] = ratio(rows.Towpath, rows[name]);
  }
  table(title, rows);
}

const parts = {
  fleet: () =>
    compare(
      `${FLEET} canaries at once. Counts are for one release.`,
      async (side) => perStep(await throughput(side, FLEET, options.runs)),
      true,
    ),

  latency: () =>
    compare('One command at a time, in milliseconds. Counts are for one release.', async (side) => {
      const { take, released, close } = await latencyProbe(side.cluster.kube);
      const latencies = await take(options.samples);
      const alone = await repeat(options.runs, () => releaseOnce(side, released, released.names.slice(0, 1)));
      close();
      const { seconds: _, ...counts } = perStep(medians(alone));
      return { ...flat(latencies), ...counts };
    }),

  scale: () =>
    using(towpath(), async (side) => {
      const probe = await latencyProbe(side.cluster.kube);
      const small = await throughput(side, FLEET, options.runs);
      const large = await throughput(side, LARGE_FLEET, 1);
      const each = ({ seconds, requests }: Throughput, size: number) => ({
        ms: (seconds * 1000) / size,
        requests,
      });
      const [few, many] = [each(small, FLEET), each(large, LARGE_FLEET)];
      table('For one release, by how many go at once.', {
        [FLEET]: few,
        [LARGE_FLEET]: many,
        growth: ratio(many, few),
      });
      table("The watcher's peak.", { watcher: { megabytes: await peakMegabytes('watcher') } });

      const take = async () => flat(await probe.take(options.samples));
      const quiet = await take();
      const unspread = await duringEndlessResync(side, take);
      await fireResync(side);
      const spread = await take();
      probe.close();
      table('One command at a time among them, in milliseconds.', {
        quiet,
        resync: spread,
        'resync ÷ quiet': ratio(spread, quiet),
        'resync, all at once': unspread,
        'all at once ÷ quiet': ratio(unspread, quiet),
      });
    }),

  async bundle() {
    const { bare, bundle } = await bundleLoad();
    table('Starting Node, and loading the rollout bundle.', { bare, bundle, growth: ratio(bundle, bare) });
  },

  async bill() {
    const rows = {};
    for (const intake of ['watch', 'webhook'] as const) {
      const items = await monthlyBill(intake);
      rows[intake] = { ...items, total: sum(Object.values(items)) };
    }
    table(
      `Dollars a month, for ${MONTH.rollouts} Rollouts and ${Math.round(MONTH.releases)} releases.`,
      rows,
    );
  },
};

const options = new Command('npm run bench --')
  .description('Measures Towpath on a local control plane. Run it on an idle Linux machine.')
  .option('--peer <binary>', "measure Argo Rollouts' controller too")
  .addOption(new Option('--only <parts...>').choices(Object.keys(parts)).default(Object.keys(parts), 'all'))
  .option('--runs <count>', 'releases of a fleet, of which the median is taken', positive, 3)
  .option('--samples <count>', 'timings of each single command', positive, 30)
  .parse()
  .opts();

console.log(`${cpus().length} x ${cpus()[0]!.model}, ${Math.round(totalmem() / 2 ** 30)} GB`);
// The API server answers consistent lists from its cache only with etcd 3.4.31, 3.5.13 or later.
const { etcd } = await findPrograms(['etcd']);
console.log(execFileSync(etcd, ['--version'], { encoding: 'utf8' }).split('\n')[0]);
console.log(`Delays, where added, in milliseconds: ${JSON.stringify(DELAYS)}`);
for (const name of options.only) await parts[name]();
