import { application } from './application.ts';
import { basicCanary } from './basic-canary.ts';
import { batches } from './batches.ts';
import { blueGreen } from './blue-green.ts';
import { experiment } from './experiment.ts';
import { routedCanary } from './routed-canary.ts';
import { streams } from './stream.ts';

export const kindsOfRelease = [
  basicCanary,
  routedCanary,
  blueGreen,
  experiment,
  application,
  batches,
  ...streams,
];
