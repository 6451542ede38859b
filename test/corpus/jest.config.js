import { readFileSync } from 'node:fs';

if (!process.env.TOWPATH_CORPUS) {
  console.error('Set TOWPATH_CORPUS to a folder that holds argo-rollouts/crds and argo-rollouts/examples.');
  process.exit(1);
}

const base = JSON.parse(readFileSync(new URL('../../jest.config.json', import.meta.url), 'utf8'));

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/corpus/**/*.test.ts'],
  testPathIgnorePatterns: [],
};
