import { aSimulatedStream } from '../../../test/simulation/isbservice/scenario.ts';
import { NAMESPACE } from '../../../test/simulation/isbservice/subject.ts';
import type { PipelineOptions } from '../../../test/support/numaflow/manifests.ts';
import { towpath } from '../../../test/support/operator.ts';

/** Version 2 of the service is on trial, and its pipeline's assessment takes some minutes. */
async function aTrial(pipeline?: PipelineOptions) {
  const { stream, world } = aSimulatedStream({ schedule: '5,600,300,10', graceSeconds: 1 });
  await stream.start('progressive', pipeline);
  await stream.service({ version: '2' });
  await world.run(15);
  const run = (line: string, columns?: number) => towpath(world, `${line} -n ${NAMESPACE}`, { columns });
  return { stream, world, run };
}

it('shows both services and their pipelines within 80 columns', async () => {
  const { out } = await (await aTrial()).run('status buffer', 80);
  expect(out).toMatch(/Services[^]*buffer-1 \(trial\)[^]*Pipelines[^]*orders-1 \(trial\).*on buffer-1/);
  expect(out.split('\n').filter((line) => line.length > 80)).toEqual([]);
});

it('promotes a trial before its assessment has ended', async () => {
  const { stream, run } = await aTrial();
  expect((await run('promote buffer')).out).toContain('promotes buffer-1');
  expect((await run('status buffer --wait --timeout 2m')).code).toBe(0);
  await stream.settles('promoted service 2', 'promoted v1 on 2');
});

it.each(['--wait', '--direct'])('returns from abort %s when the pipelines are back', async (flag) => {
  const { stream, world, run } = await aTrial({ pods: 4 });
  world.isWatchDown = flag === '--direct';
  const { code, out } = await run(`abort buffer ${flag} --timeout 2m`);
  expect([code, out]).toEqual([0, expect.stringContaining('its pipelines run on buffer-0')]);
  expect(await stream.children('buffer', 'trial')).toEqual([]);
  expect((await stream.child('orders')).spec.interStepBufferServiceName).toBe('buffer-0');
});

it.each([
  ['pause buffer', 'an upgrade cannot be paused'],
  ['undo buffer', 'Apply the old spec again'],
  ['abort orders', 'Apply the old spec again'],
])('says why %s does not apply', async (line, reason) => {
  const { run } = await aTrial();
  expect(await run(line)).toMatchObject({ code: 3, err: expect.stringContaining(reason) });
});
