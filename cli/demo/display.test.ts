import { stripVTControlCharacters } from 'node:util';
import { Display } from './display.ts';

const scene: any = {
  rollout: {
    metadata: { generation: 3 },
    spec: { strategy: { canary: { steps: [{ setWeight: 20 }, { pause: {} }] } } },
    status: {
      observedGeneration: '3',
      phase: 'Progressing',
      currentStepIndex: 0,
      message: 'long '.repeat(40),
    },
  },
  pods: { v2: { ready: 10, total: 10 }, 'v3-unready': { ready: 0, total: 2 } },
};

function output(isTTY: boolean, env = {}) {
  let text = '';
  const display = new Display({ isTTY, columns: 200, write: (more) => (text += more) } as any, env);
  display.invocations = () => ({ watcher: 1, rollout: 120 });
  display.show(scene);
  display.close();
  return text;
}

const RESET_COLOUR = '\u001B[39m';

describe("the demo's display", () => {
  it.each([
    ['a pipe', false, {}],
    ['a dumb terminal', true, { TERM: 'dumb' }],
  ])('gives %s plain lines', (_name, isTTY, env) => {
    expect(output(isTTY, env)).toMatch(
      /^ +[\d.]+s Progressing 1\/2 weight 20% +v2 10\/10 {2}v3-unready 0\/2 +invocations 121\n$/,
    );
  });

  it('gives a terminal a coloured panel that fits 80 columns', () => {
    const text = output(true);
    const lines = stripVTControlCharacters(text).split('\n');
    expect(text).toContain(RESET_COLOUR);
    expect(lines).toContain('  v3-unready   ○○ 0 of 2 ready');
    expect(lines).toContain('  invocations  watcher 1, rollout 120');
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
  });

  it('obeys NO_COLOR', () => {
    expect(output(true, { NO_COLOR: '1' })).toContain('●●●●●●●●●● 10 of 10 ready');
    expect(output(true, { NO_COLOR: '1' })).not.toContain(RESET_COLOUR);
  });
});
