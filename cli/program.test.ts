import { program } from './program.ts';

it.each([
  [['run'], "required option '--kubeconfig <file>'"],
  [['up', '--controllers', 'rollout,rolout'], 'unknown controller "rolout": choose from rollout'],
  [['up', '--controllers', ','], 'no controller is named'],
  [['up', '--metrics-port', '65536'], 'A port is a number from 0 to 65535'],
  [['up', '--namespace', 'a,b'], 'A namespace has up to 63'],
  [['up', '--instance-id', ''], 'A label value has up to 63'],
])('refuses %j in one line', (args, message) => {
  const towpath = program();
  let printed = '';
  for (const command of towpath.commands) {
    command
      .exitOverride()
      .configureOutput({ writeErr: (text) => (printed += text) })
      .action(() => {});
  }

  expect(() => towpath.parse(args, { from: 'user' })).toThrow(message);
  expect(printed).toMatch(/^error: .*\n$/);
});
