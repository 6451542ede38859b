import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { notesInMemory } from '../../test/support/notifier-bench.ts';
import { kinds } from '../kube/kinds.ts';
import { eventAbout, merged, patchStatus } from '../plan/writes.ts';
import { Herald, MAX_NOTES } from './herald.ts';
import { packed } from './notes.ts';

const FAULTS = [
  'none',
  'die before',
  'die after',
  'die while sending',
  'conflict',
  'no answer',
  'resent',
  'lost',
  'bus down',
  'unreadable',
] as const;
type Fault = (typeof FAULTS)[number];

/** An object that is paused and resumed in turn, so that each write wipes out the last one's signs. */
function rig() {
  const notes = notesInMemory();
  const state = {
    notes,
    now: 0,
    object: {
      metadata: { name: 'web', uid: 'u1', resourceVersion: '1' },
      status: { phase: 'Running' },
    } as any,
    happened: [] as string[],
    unknowable: [] as string[],
    heard: [] as { listener: string; id: string; message: string }[],
  };
  const store = (patch: object) => {
    const resourceVersion = String(Number(state.object.metadata.resourceVersion) + 1);
    state.object = merged(state.object, { ...patch, metadata: { resourceVersion } });
  };

  /** One invocation, with a write for each fault. */
  async function invoke(faults: Fault[]) {
    let fault: Fault | undefined = faults[0];
    const herald = new Herald({
      notes,
      transitions: { Paused: 'paused' },
      read: () =>
        fault === 'unreadable' ? Promise.reject(new Error('down')) : Promise.resolve(state.object),
      interestsIn: async () => ({ wants: (triggers) => triggers.includes('on-paused'), wantsState: false }),
      async send(listener, { id, event }) {
        if (fault === 'bus down' && listener === 'bus') throw new Error('down');
        state.heard.push({ listener, id, message: event!.message });
      },
      remind: async () => false,
      record: async () => {},
      onFailure() {},
      onUnknowable: ({ event }) => state.unknowable.push(event!.message),
      now: () => state.now,
    });
    const planned = (writes: any[]) =>
      herald.planned({ writes }, () =>
        state.object ? [{ kind: kinds.pod, object: state.object, summary: {} as any, versions: [] }] : [],
      );
    herald.inherit(await notes.read());
    await herald.verify();

    for (fault of faults) {
      const { object } = state;
      const phase = object.status.phase === 'Paused' ? 'Running' : 'Paused';
      const message = `at ${object.metadata.resourceVersion}`;
      const events = [eventAbout(kinds.pod, object, { reason: phase, message })];
      const [write]: any[] = patchStatus(
        kinds.pod,
        object,
        { before: object.status, after: { phase } },
        { reason: '', events },
      );
      planned([write]);
      if (await herald.writing(write).catch(() => true)) break;
      const takesEffect = !['die before', 'conflict', 'lost'].includes(fault);
      store(takesEffect ? write.patch : { spec: { edited: message } });
      if (takesEffect && phase === 'Paused') state.happened.push(message);
      if (fault === 'die before' || fault === 'die after') return;
      const refusal = { status: 0, message: '', mayPass: true } as const;
      const isInDoubt = fault === 'no answer' || fault === 'lost';
      if (fault === 'resent') herald.wrote(write, { outcome: 'conflict', wasResent: true });
      else
        herald.wrote(
          write,
          isInDoubt ? { outcome: 'refused', refusal } : { outcome: takesEffect ? 'applied' : 'conflict' },
        );
    }
    planned([]);
    if (fault === 'die while sending') return;
    await herald.settle();
    return herald.finish();
  }
  return Object.assign(state, { invoke });
}

it('tells of all that happened and of nothing else, each under one id, through any faults', async () => {
  const invocations = fc.array(fc.array(fc.constantFrom(...FAULTS), { maxLength: 3 }), { maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(invocations, async (all) => {
      const world = rig();
      for (const faults of all) await world.invoke(faults);
      world.now += 900_000;
      await world.invoke([]);

      for (const listener of ['bus', 'notifier']) {
        const heard = world.heard.filter((each) => each.listener === listener);
        const byId = new Map(heard.map(({ id, message }) => [id, message]));
        expect([...byId.values()].sort()).toEqual(world.happened.toSorted());
        const hasFault = all.flat().some((fault) => fault !== 'none' && fault !== 'conflict');
        expect(hasFault || heard.length === byId.size).toBe(true);
      }
      expect(world.notes.row.size).toBe(0);
    }),
    { seed: 1, numRuns: 1500 },
  );
});

it.each([
  ['deleted', undefined],
  ['made again', { metadata: { name: 'web', uid: 'u2', resourceVersion: '9' }, status: { phase: 'Paused' } }],
])('tells nobody of a write in doubt whose object has been %s, and says so', async (_, object) => {
  const world = rig();
  await world.invoke(['die before']);
  world.object = object;
  await world.invoke([]);
  expect([world.heard, world.unknowable, world.notes.row.size]).toEqual([[], ['at 1'], 0]);
});

it('asks to be woken while the bus is down, and keeps the row small', async () => {
  const world = rig();
  world.object.metadata.labels = Object.fromEntries(Array.from({ length: 2000 }, () => [randomUUID(), '']));
  expect(await world.invoke(Array(100).fill('bus down'))).toBe(10_000);
  expect(world.notes.row.size).toBe(MAX_NOTES);
  expect(packed([...world.notes.row]).length).toBeLessThan(20_000);
});
