import type { Behaviour } from '../../../infra/local/cluster/behaviour.ts';

/** Several cases expect to see an update under way, which instant pods would not allow. */
const START_SECONDS = 1;
const CANNOT_EXECUTE = 128;
const FOR_EVER = 99_999;
const UNITS = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };
const MISSING_IMAGE = /(-argo-error|:error|does-not-exist(:latest)?)$/;

function secondsAsleep(words: string[] = []): number {
  const [, amount = 0, unit = ''] = /\bsleep (\d+|infinity)([smhd]?)\b/.exec(words.join(' ')) ?? [];
  return amount === 'infinity' ? FOR_EVER : Math.min(Number(amount) * UNITS[unit], FOR_EVER);
}

function exitCodeOf(words: string[]): number | undefined {
  if (words.length > 0 && !['sh', 'sleep'].includes(words[0])) return CANNOT_EXECUTE;
  const [, code] = /\bexit (\d+)/.exec(words.join(' ')) ?? [];
  return code === undefined ? undefined : Number(code);
}

/** What a real kubelet would make of the images, commands, hooks and probes that the suite uses. */
export function likeRealContainers(pod: any): Partial<Behaviour> {
  const [{ image, command = [], args = [], lifecycle, readinessProbe }] = pod.spec.containers;
  const words = [...command, ...args];
  const exitCode = exitCodeOf(words);
  return {
    pullable: !MISSING_IMAGE.test(image),
    'start-seconds': START_SECONDS + secondsAsleep(lifecycle?.postStart?.exec?.command),
    'ready-seconds': readinessProbe?.initialDelaySeconds ?? 0,
    'run-seconds': secondsAsleep(words),
    ...(exitCode !== undefined && { 'exit-code': exitCode }),
  };
}
