import { Aborts } from './aborts.ts';

it('finds the longest wait that no fault explains, also before the last fault', () => {
  const aborts = new Aborts();
  for (const second of [0, 20, 380, 500]) aborts.faulted(second * 1000);
  aborts.took(10_000, 390_000);
  aborts.took(450_000, 455_000);
  expect(aborts.report).toEqual({ timed: 2, slowestSeconds: 380, afterAFaultSeconds: 360 });
});
