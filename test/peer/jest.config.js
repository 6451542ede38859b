import { configFor } from '../support/jest-config.js';

export default configFor('peer/*.check.ts', { testTimeout: 600_000, maxWorkers: 1 });
