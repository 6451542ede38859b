import {
  chosenSettleSeconds,
  nextToSettle,
  settledCount,
  sightingsNote,
  sightingsOn,
  withFacts,
} from './settling.ts';

const at = (second: number) => new Date(Date.UTC(2030, 0, 1, 12, 0, second));

/** Sees each count of pods at its second, and keeps the sightings in an annotation in between. */
function afterSeeing(counts: [second: number, pods: number][], second: number) {
  let sightings = {};
  for (const [when, pods] of counts) {
    const note = sightingsNote(withFacts({ sightings, seconds: 10, now: at(when) }, { pods }));
    sightings = sightingsOn({ name: 'web', annotations: note });
  }
  return { sightings, seconds: 10, now: at(second) };
}

it('counts pods only once they have been there for the settle time', () => {
  const seen = [
    [0, 1],
    [4, 3],
  ];
  expect([9, 10, 13, 14].map((second) => settledCount(afterSeeing(seen, second), 'pods', 3))).toEqual([
    0, 1, 1, 3,
  ]);
  expect(nextToSettle(afterSeeing(seen, 10))).toEqual(at(14));
  expect(nextToSettle(afterSeeing(seen, 14))).toBeUndefined();
});

it('starts again for a pod that was lost and replaced, but not for those that stayed', () => {
  const seen = [
    [0, 3],
    [20, 2],
    [21, 3],
  ];
  expect(settledCount(afterSeeing(seen, 22), 'pods', 3)).toBe(2);
  expect(settledCount(afterSeeing(seen, 31), 'pods', 3)).toBe(3);
});

it('forgets a fact that has stopped being true, and keeps one that holds as it is', () => {
  const settling = afterSeeing([[0, 2]], 60);
  expect(withFacts(settling, { pods: 2 })).toEqual(settling.sightings);
  expect(withFacts(settling, { pods: 0 })).toEqual({});
});

it('waits no longer than the settle time after the clock has stepped back', () => {
  const seen = [
    [1800, 2],
    [0, 2],
  ];
  expect(nextToSettle(afterSeeing(seen, 0))).toEqual(at(10));
});

it('takes a note that cannot be read for having seen nothing', () => {
  const sightings = sightingsOn({ name: 'web', annotations: { 'towpath.dev/seen-since': '{"pods":3' } });
  expect(settledCount({ sightings, seconds: 10, now: at(0) }, 'constructor')).toBe(0);
});

it.each(['-1', '5s', '', '3601', '1e3'])('refuses a settle time of "%s"', (text) => {
  const annotations = { 'towpath.dev/settle-seconds': text };
  expect(chosenSettleSeconds({ name: 'web', annotations }).problem).toMatch(/seconds from 0 to 3600/);
});
