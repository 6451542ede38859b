import { z } from 'zod';

/** In seconds. */
export interface Schedule {
  /** From the start of a trial to its first assessment. */
  delay: number;
  /** From the first assessment to failure. */
  end: number;
  /** How long a pipeline must stay healthy. */
  period: number;
  interval: number;
}

const schedule = z
  .string()
  .regex(/^ *\d{1,7} *(, *\d{1,7} *){3}$/, 'must be four whole numbers of seconds: delay,end,period,interval')
  .transform((text): Schedule => {
    const [delay = 0, end = 0, period = 0, interval = 0] = text.split(',').map(Number);
    return { delay, end, period, interval: Math.max(interval, 1) };
  });

/** A service uses only the delay and the interval. */
export const schedules = {
  service: schedule,
  pipeline: schedule.refine(
    ({ period, end }) => period <= end,
    'no trial can pass, since the period is longer than the end',
  ),
};
