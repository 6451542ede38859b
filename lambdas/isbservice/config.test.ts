import { readConfig } from './config.ts';
import { pipelineDefaults, serviceDefaults } from './defaults.ts';

type Data = Record<string, string>;

function read({
  main,
  fields = [],
  local = [],
}: {
  main?: string;
  fields?: Data[];
  local?: Data[];
}): Promise<any> {
  const map = (namespace: string, name: string, data: Data) => ({ metadata: { namespace, name }, data });
  const reads: any = {
    get: async ({ namespace, name }) =>
      main === undefined ? undefined : map(namespace, name, { 'config.yaml': main }),
    list: async (_, { namespace, labelSelector }) =>
      (labelSelector.endsWith('usde-config') ? fields : local).map((data, n) =>
        map(namespace, `map-${n}`, data),
      ),
  };
  return readConfig(reads, 'streams');
}

it('upgrades progressively when there is no ConfigMap', async () => {
  expect((await read({})).value).toMatchObject({
    strategy: 'progressive',
    service: serviceDefaults,
    pipeline: pipelineDefaults,
    recycling: { recycleScaleFactor: 50, maxRecyclableDurationMinutes: 240 },
  });
});

it("lets a namespace's strategy override the default", async () => {
  const main = 'defaultUpgradeStrategy: no-strategy';
  expect((await read({ main })).value.strategy).toBe('no-strategy');
  expect((await read({ main, local: [{ upgradeStrategy: 'pause-and-drain' }] })).value.strategy).toBe(
    'pause-and-drain',
  );
});

it('takes schedules and field lists by kind, and keeps the built-in ones for the other kind', async () => {
  const { value } = await read({
    main: 'progressive: {defaultAssessmentSchedule: [{kind: PIPELINE, schedule: "1, 20, 3, 0"}]}',
    fields: [{ interstepbufferservice: 'recreate: [{path: spec.jetstream.version}]\ndataLoss:' }],
  });
  expect(value.pipeline).toEqual({
    ...pipelineDefaults,
    schedule: { delay: 1, end: 20, period: 3, interval: 1 },
  });
  expect(value.service).toEqual({
    ...serviceDefaults,
    fields: { recreate: [{ path: 'spec.jetstream.version' }] },
  });
});

it('reads a file the same with a byte-order mark and Windows line ends', async () => {
  const main = 'defaultUpgradeStrategy: pause-and-drain\npipeline:\n  keepUndrainedPipelines: true\n';
  const plain = await read({ main });
  expect(plain.value.recycling.keepUndrainedPipelines).toBe(true);
  expect(await read({ main: `\uFEFF${main.replaceAll('\n', '\r\n')}` })).toEqual(plain);
});

it('reads a quoted string whose later lines are not indented, as Go does', async () => {
  const { value } = await read({ main: 'permittedRiders: "group=a,kind=A;\\\ngroup=,kind=B"' });
  expect(value.permittedRiders).toEqual(['group=a,kind=A', 'group=,kind=B']);
});

const doubling = Array.from({ length: 50 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

it.each([
  [{ main: `a0: &a0 x\n${doubling}` }, /its aliases expand past 65536 characters$/],
  [{ main: 'a: &a [*a]' }, /its aliases expand past/],
  [{ main: 'a: [' }, /^ConfigMap numaplane-system\/numaplane-controller-config, key config.yaml: not YAML/],
  [{ main: 'defaultUpgradeStrategy: careful' }, /config.yaml: defaultUpgradeStrategy: /],
  [{ main: 'permittedRiders: everything' }, /permittedRiders\[0\]: must be group=…,kind=…$/],
  [{ main: 'pipeline: {recycleScaleFactor: 0}' }, /pipeline.recycleScaleFactor: /],
  [
    { main: 'progressive: {defaultAssessmentSchedule: [{kind: Pipeline, schedule: "1,2,3"}]}' },
    /for Pipeline: must be four whole numbers/,
  ],
  [{ main: '#'.repeat(70_000) }, /over the limit of 65536 characters$/],
  [{ fields: [{ pipeline: 'dataloss: []' }] }, /map-0, key pipeline: dataloss: unknown field$/],
  [{ local: [{ upgradeStrategy: 'pause' }] }, /^ConfigMap streams\/map-0, key upgradeStrategy: /],
  [
    { local: [{ upgradeStrategy: 'progressive' }, { upgradeStrategy: 'no-strategy' }] },
    /map-1, key upgradeStrategy: also set by map-0$/,
  ],
])('names the fault in a malformed ConfigMap (%#)', async (maps, problem) => {
  expect(await read(maps)).toEqual({ ok: false, problem: expect.stringMatching(problem) });
});
