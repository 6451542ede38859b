import { unwinding } from './unwind.ts';

it('runs each step once, last to first, even past one that throws', async () => {
  const ran: string[] = [];
  const stop = unwinding([
    () => ran.push('table'),
    () => Promise.reject(new Error('the queue would not close')),
    () => ran.push('functions'),
  ]);

  await expect(stop()).rejects.toThrow('the queue would not close');
  await expect(stop()).rejects.toThrow('the queue would not close');
  expect(ran).toEqual(['functions', 'table']);
});
