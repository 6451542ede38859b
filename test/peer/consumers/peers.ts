import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const SETTINGS = {
  ISTIO_VALIDATOR: "a program that runs Istio's validation",
  ALB_MODEL_BUILDER: "a program that runs the AWS Load Balancer Controller's model builder",
};

/** The objects of one namespace at one moment. */
export type State = any[];

function ask(setting: string, what: string, states: State[]): string[][] {
  const path = process.env[setting];
  if (!path || !existsSync(path)) throw new Error(`Set ${setting} to the path of ${what}`);
  const input = states.map((state) => `${JSON.stringify(state)}\n`).join('');
  const env = { AWS_EC2_METADATA_DISABLED: 'true' };
  const lines = execFileSync(path, { input, env, encoding: 'utf8', maxBuffer: Infinity }).split('\n');
  const answers = lines.filter(Boolean).map((line) => JSON.parse(line));
  if (answers.length !== states.length)
    throw new Error(`${setting} answered ${answers.length} of ${states.length} lines`);
  return answers;
}

/** What the consumers object to in each state. */
export function objectionsTo(states: State[]): string[][] {
  const answers = Object.entries(SETTINGS).map(([setting, what]) => ask(setting, what, states));
  return states.map((_, index) => answers.flatMap((each) => each[index]));
}
