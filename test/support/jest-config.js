import { readFileSync } from 'node:fs';

const base = JSON.parse(readFileSync(new URL('../../jest.config.json', import.meta.url), 'utf8'));

/** For a check that `npm test` leaves out, whose files are in a folder of `test`. */
export const configFor = (files, settings) => ({
  ...base,
  rootDir: '../..',
  testMatch: [`<rootDir>/test/${files}`],
  testPathIgnorePatterns: [],
  ...settings,
});
