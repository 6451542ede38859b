import { configFor } from '../support/jest-config.js';

export default configFor('extended/*.test.ts');
