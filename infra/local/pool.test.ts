import { EventEmitter, once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from '../build.ts';
import { BOOTSTRAP, BUNDLES } from '../bundles.ts';
import type { RunnerEvents } from './events.ts';
import { Pool } from './pool.ts';

const directory = mkdtempSync(join(tmpdir(), 'towpath-pool-'));
const bootstrap = join(directory, BOOTSTRAP);
const HANDLER = `export async function handler({ action }, context) {
  if (action === 'throw') throw new Error('no luck');
  if (action === 'exit') process.exit(3);
  if (action === 'hang') await new Promise(() => console.log('hanging'));
  return { pid: process.pid, left: context.getRemainingTimeInMillis() };
}`;
let events: RunnerEvents;
let pool: Pool;

function start(source = HANDLER) {
  const handler = { module: join(directory, 'index.mjs'), name: 'handler' };
  writeFileSync(handler.module, source);
  events = new EventEmitter();
  const spec = { name: 'sample', handler, timeoutSeconds: 60, memoryMb: 128, environment: () => ({}) };
  pool = new Pool(spec, { node: process.execPath, bootstrap, env: {} }, events);
}
const call = async () => ((await pool.invoke({})) as any).value;

beforeAll(async () => {
  await build();
  copyFileSync(join(BUNDLES, BOOTSTRAP), bootstrap);
});
afterEach(() => pool.stop());
afterAll(() => rmSync(directory, { recursive: true }));

it('reuses a warm process, even after a throw, and starts another only when it is busy', async () => {
  start();
  const first = await call();
  expect(await pool.invoke({ action: 'throw' })).toEqual({ ok: false, error: 'no luck' });
  const [second, third] = await Promise.all([call(), call()]);

  expect(second.pid).toBe(first.pid);
  expect(third.pid).not.toBe(first.pid);
  expect(first.left).toBeLessThanOrEqual(60_000);
  expect(pool.invocations).toBe(4);
});

it('ends the process at the timeout', async () => {
  start();
  const { pid } = await call();

  expect(await pool.invoke({ action: 'hang' }, 0.1)).toEqual({ ok: false, error: 'timed out after 0.1 s' });
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect((await call()).pid).not.toBe(pid);
});

it('fails an invocation that is killed, or whose process exits', async () => {
  start();
  const hanging = pool.invoke({ action: 'hang' });
  await once(events, 'log');

  expect(await pool.kill()).toBe(1);
  expect(await hanging).toEqual({ ok: false, error: 'killed' });
  expect(await pool.invoke({ action: 'exit' })).toEqual({
    ok: false,
    error: 'the process ended with code 3',
  });
});

it("fits the heap to the function's memory, and not to the machine's", async () => {
  start(`import { getHeapStatistics } from 'node:v8';
    export const handler = async () => getHeapStatistics().heap_size_limit / 2 ** 20;`);

  // 116 MB for old objects, and three spaces of 6 for new ones, which V8 may round up to 8.
  const limit = await call();
  expect(limit).toBeGreaterThanOrEqual(134);
  expect(limit).toBeLessThanOrEqual(140);
});

it('says why a handler could not be loaded', async () => {
  start('throw new Error("a setting is missing")');

  expect(await pool.invoke({})).toEqual({ ok: false, error: 'a setting is missing' });
});
