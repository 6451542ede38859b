import { configFor } from '../../support/jest-config.js';

export default configFor('', {
  rootDir: '../../..',
  testMatch: [
    'test/peer/consumers/*.check.ts',
    'shared/traffic/routers.test.ts',
    'shared/traffic/routers/{alb,istio/*}.test.ts',
    'lambdas/rollout/**/*.test.ts',
    'test/field-cases/{rollout,promotion}.test.ts',
  ].map((files) => `<rootDir>/${files}`),
  setupFilesAfterEnv: ['<rootDir>/test/peer/consumers/watch-writes.ts'],
  testTimeout: 600_000,
});
