import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Every controller has the first two, and two APIs have a kind named Rollout. */
const SHARED_BY_DESIGN = ['Observed', 'Snapshot', 'Rollout', 'RolloutStatus'];

it('gives each exported type a name of its own', () => {
  const files = execFileSync('find', ['cli', 'infra', 'lambdas', 'shared', '-name', '*.ts'], {
    encoding: 'utf8',
  })
    .trim()
    .split('\n');
  const names = files.flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/^export (?:type|interface|class) (\w+)/gm)].map(
      ([, name]) => name!,
    ),
  );
  expect(new Set(names.filter((name, index) => names.indexOf(name) < index))).toEqual(
    new Set(SHARED_BY_DESIGN),
  );
});
