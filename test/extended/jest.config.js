import { readFileSync } from 'node:fs';

const base = JSON.parse(readFileSync(new URL('../../jest.config.json', import.meta.url), 'utf8'));

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/extended/*.test.ts'],
  testPathIgnorePatterns: [],
};
