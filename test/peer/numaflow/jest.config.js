import { configFor } from '../../support/jest-config.js';

export default configFor('peer/numaflow/*.check.ts', {
  rootDir: '../../..',
  maxWorkers: 1,
  maxConcurrency: 8,
});
