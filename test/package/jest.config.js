import { configFor } from '../support/jest-config.js';

export default configFor('package/*.check.ts', { testTimeout: 900_000 });
