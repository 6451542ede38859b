import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import {
  aFleet,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  isComplete,
  stepTo,
  wait,
  waitsOf,
  writesFrom,
} from '../../../test/simulation/release/scenario.ts';

const ADVANCE = 'towpath.dev/advance';
const ANALYSIS = 'analysis: { templates: [{ templateName: healthy }], args: [{ name: limit, value: "5" }] }';
const automatic = ({ newest }) => conditionOf(newest, 'AdvancingAutomatically');
const stepOf = ({ newest }) => newest.spec.targetStep;

describe('a wait', () => {
  it('ends each step by itself, and no sooner', async () => {
    const shop = await anUpdate({ [ADVANCE]: 'staging: { after: 1m }\nhalf: { after: 0s }' });
    expect([automatic(shop).reason, waitsOf(shop.newest)]).toEqual(['Waiting', []]);
    await wait(shop, 48);
    expect(stepOf(shop)).toBe(0);
    await wait(shop, 30);
    expect([isComplete(shop.newest), automatic(shop), shop.fleet]).toEqual([
      true,
      undefined,
      everywhere('v2 4/4'),
    ]);
  });

  it('counts from when the step is reached', async () => {
    const shop = await anUpdate({ [ADVANCE]: 'half: { after: 1m }' });
    expect(waitsOf(shop.newest)).toEqual(['Command']);
    shop.member('west').workloads.stall(100);
    shop.stepTo(1);
    await wait(shop, 155);
    expect(stepOf(shop)).toBe(1);
    await wait(shop, 20);
    expect(stepOf(shop)).toBe(2);
  });

  it.each([
    ['a block', (shop, on) => shop.block(on)],
    ['a cluster that is down', (shop, on) => (shop.member('west').isDown = on)],
  ])('does not end during %s', async (_, set) => {
    const shop = await anUpdate({ [ADVANCE]: 'staging: { after: 1m }' });
    set(shop, true);
    await wait(shop, 300);
    expect(stepOf(shop)).toBe(0);
    set(shop, false);
    await wait(shop, 130);
    expect(stepOf(shop)).toBe(1);
  });

  it('does not undo a step back', async () => {
    const shop = await anUpdate({ [ADVANCE]: 'staging: { after: 0s }' });
    await wait(shop);
    expect(stepOf(shop)).toBe(1);
    await stepTo(shop, 0);
    await wait(shop, 300);
    expect([stepOf(shop), automatic(shop).reason, waitsOf(shop.newest)]).toEqual([
      0,
      'SteppedBack',
      ['Command'],
    ]);
  });
});

describe('an analysis', () => {
  async function analysing(rule = ANALYSIS, metric = {}) {
    const shop = await anUpdate({ [ADVANCE]: `half: { ${rule} }` });
    shop.addTemplate(metric);
    await stepTo(shop, 1);
    return shop;
  }

  it('starts once the step is reached, and ends it by passing', async () => {
    const shop = await analysing();
    const { name } = shop.newest.metadata;
    expect(shop.runs.map(({ spec }) => spec.args)).toEqual([
      [
        { name: 'release', value: name },
        { name: 'limit', value: '5' },
      ],
    ]);
    expect(shop.world.lastPlan?.waitingFor).toBe(`AnalysisRun ${shop.runs[0].metadata.name} to pass`);
    shop.judge('Successful');
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v2 4/4'));
  });

  it('does not cut a wait short', async () => {
    const shop = await analysing(`after: 5m, ${ANALYSIS}`);
    shop.judge('Successful');
    await wait(shop, 200);
    expect(stepOf(shop)).toBe(1);
    await wait(shop, 120);
    expect(stepOf(shop)).toBe(2);
  });

  it.each(['Failed', 'Error'])('that ends %s aborts, and a second try is judged afresh', async (phase) => {
    const shop = await analysing();
    shop.judge(phase);
    await wait(shop);
    expect([shop.releases.length, shop.fleet]).toEqual([1, everywhere('v1 4/4')]);
    expect(conditionOf(shop.application, 'Aborting')).toMatchObject({
      reason: 'AnalysisRunFailed',
      message: expect.stringContaining(`ended ${phase}`),
    });
    await apply(shop);
    await stepTo(shop, 1);
    expect([shop.runs.length, automatic(shop).reason]).toEqual([2, 'Analyzing']);
  });

  it.each([
    ['rules that cannot be read', (shop) => shop.annotate({ [ADVANCE]: '{' })],
    ['a rule for no step', (shop) => shop.annotate({ [ADVANCE]: `halff: { ${ANALYSIS} }` })],
    ['a step that does not exist', (shop) => shop.stepTo(9)],
    [
      'the loss of its template',
      ({ world: { store } }) =>
        store.delete(refTo(argoKinds.analysisTemplate, store.all(argoKinds.analysisTemplate)[0])),
    ],
  ])('that fails aborts despite %s', async (_, spoil) => {
    const shop = await analysing();
    spoil(shop);
    await wait(shop);
    shop.judge('Failed');
    await wait(shop);
    expect([shop.releases.length, shop.fleet]).toEqual([1, everywhere('v1 4/4')]);
  });

  it('aborts under a block too', async () => {
    const shop = await analysing();
    shop.block();
    const writes = writesFrom(shop, /abort of|^abort/);
    shop.judge('Failed');
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
    expect(writes()).toEqual([expect.stringContaining('past the blocks'), expect.stringMatching(/^abort/)]);
    shop.block(false);
    await wait(shop);
    expect([shop.releases.length, shop.application.spec.template.values.image]).toEqual([1, 'v1']);
  });

  it.each([
    ['Inconclusive', 1, 'ended Inconclusive'],
    ['Successful', 0, 'has had no successful measurement'],
  ])('that is %s after %i measurements waits for a command', async (phase, count, words) => {
    const shop = await analysing();
    shop.judge(phase, count);
    await wait(shop);
    expect(automatic(shop)).toMatchObject({ status: 'False', message: expect.stringContaining(words) });
    expect([stepOf(shop), waitsOf(shop.newest)]).toEqual([1, ['Command']]);

    shop.world.store.delete(refTo(argoKinds.analysisRun, shop.runs[0]));
    await wait(shop);
    expect(automatic(shop).reason).toBe('Analyzing');
  });

  it('only holds a first Release, which has nothing to go back to', async () => {
    const shop = aFleet();
    shop.addTemplate();
    shop.apply({ strategy: 'vanguard' });
    shop.annotate({ [ADVANCE]: `staging: { ${ANALYSIS} }` });
    await wait(shop);
    const { uid } = shop.newest.metadata;
    shop.judge('Failed');
    await wait(shop);
    expect([shop.newest.metadata.uid, automatic(shop).reason]).toEqual([uid, 'AnalysisRunFailed']);
  });

  it.each([
    ['a command', (shop) => shop.stepTo(2)],
    ['an abort', (shop) => shop.abort()],
    ['the removal of the annotation', (shop) => shop.annotate({ [ADVANCE]: null })],
  ])('is ended by %s', async (_, command) => {
    const shop = await analysing();
    command(shop);
    await wait(shop);
    expect(shop.runs.map(({ spec }) => spec.terminate)).toEqual([true]);
  });

  it('waits for a template that is missing', async () => {
    const shop = await anUpdate({ [ADVANCE]: `staging: { ${ANALYSIS} }` });
    expect(shop.events).toContain("InvalidAnalysis: AnalysisTemplate 'healthy' not found");
    shop.addTemplate();
    await wait(shop, 35);
    expect(automatic(shop).reason).toBe('Analyzing');
  });

  it('that could never pass is refused', async () => {
    const shop = await analysing(ANALYSIS, { interval: '1m' });
    expect([shop.runs, automatic(shop).message]).toEqual([
      [],
      'metric "errors" would never end: give it a count',
    ]);
  });
});

it.each([
  ['stagin: { after: 1s }', '"stagin" is not the name of a step'],
  ['full on: { after: 1s }', '"full on" is the last step'],
  ['staging: { after: 5 }', 'staging.after: must be a duration such as 30s or 5m'],
  ['staging: { after: 1d }', 'staging.after: must be a duration such as 30s or 5m'],
  ['staging: { wait: 1s }', 'staging.wait: unknown field'],
  ['staging: {}', 'staging: needs after, analysis or both'],
])('names the fault in %j, and leaves the steps to commands', async (rules, problem) => {
  const shop = await anUpdate({ [ADVANCE]: rules });
  expect(shop.events).toContain(`InvalidAnnotation: ${ADVANCE}: ${problem}`);
  expect([stepOf(shop), waitsOf(shop.newest)]).toEqual([0, ['Command']]);
  await stepTo(shop, 2);
  expect(isComplete(shop.newest)).toBe(true);
});
