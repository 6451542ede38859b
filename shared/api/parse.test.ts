import { z } from 'zod';
import { rolloutSchema } from './argo/rollout.ts';
import { objectLimits, parseObject } from './parse.ts';

const rollout = (spec, status?) => ({ metadata: { name: 'shop', finalizers: ['a'] }, spec, status });
const canary = (...steps) => rollout({ strategy: { canary: { steps } } });
const problemOf = (raw) => parseObject(rolloutSchema, raw).problem;

describe('parsing a Rollout', () => {
  it('adds no defaults, and keeps metadata, pod specs and plugin settings whole', () => {
    const raw = rollout({
      template: { spec: { later: { field: null } } },
      strategy: { canary: { steps: [{ pause: {} }, { plugin: { name: 'gate', config: { any: [1] } } }] } },
    });
    expect(parseObject(rolloutSchema, raw)).toEqual({ ok: true, value: raw, warnings: [] });
  });

  it('tolerates status fields that it does not know', () => {
    const parsed = parseObject(
      rolloutSchema,
      rollout({}, { phase: 'Healthy', later: {}, canary: { later: 1 } }),
    );
    expect(parsed.value.status).toEqual({ phase: 'Healthy', canary: {} });
  });

  it('leaves out unknown fields with a warning each, and does not change the original', () => {
    const raw = canary({ pause: { until: 'noon' } });
    raw.spec.later = true;

    expect(parseObject(rolloutSchema, raw)).toEqual({
      ok: true,
      value: canary({ pause: {} }),
      warnings: [
        'spec.strategy.canary.steps[0].pause.until: unknown field, which has no effect',
        'spec.later: unknown field, which has no effect',
      ],
    });
    expect(raw.spec.later).toBe(true);
  });

  it('refuses an unknown field in what is not a Kubernetes object', () => {
    expect(parseObject(z.strictObject({}), { typo: 1 }).problem).toBe('typo: unknown field');
  });

  it.each([
    [
      canary({}, {}, { setWeight: '20' }),
      /^spec\.strategy\.canary\.steps\[2\]\.setWeight: .*expected number/,
    ],
    [canary({ setWeight: 2 ** 31 }), /^spec\.strategy\.canary\.steps\[0\]\.setWeight: Too big/],
    [canary({ pause: { duration: true } }), /\.pause\.duration: expected a 32-bit integer or a string$/],
    [canary({ waitFor: 'noon' }), /^spec\.strategy\.canary\.steps\[0\]\.waitFor: unknown field$/],
    [
      rollout({ later: 1, strategy: { canary: { trafficRouting: { linkerd: {} } } } }),
      /^spec\.strategy\.canary\.trafficRouting\.linkerd: unknown field$/,
    ],
    [rollout({ strategy: { blueGreen: {} } }), /^spec\.strategy\.blueGreen\.activeService: required$/],
    [rollout({ restartAt: 'noon' }), /^spec\.restartAt: /],
    [
      rollout({ selector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } }),
      /\[0\]\.operator: .*"NotIn"/,
    ],
    [
      rollout({ template: { metadata: { labels: { 'a.b/c': 1 } } } }),
      /^spec\.template\.metadata\.labels\["a\.b\/c"\]: /,
    ],
    [rollout(undefined), /^spec: required$/],
    [null, /expected object/],
  ])('names the field at fault (%#)', (raw, problem) => {
    expect(problemOf(raw)).toMatch(problem);
  });

  it('refuses deep nesting without overflowing the stack', () => {
    const nested = (levels) =>
      rollout({ template: { spec: { a: JSON.parse('['.repeat(levels) + ']'.repeat(levels)) } } });
    expect(problemOf(nested(objectLimits.depth - 4))).toBeUndefined();
    expect(problemOf(nested(objectLimits.depth - 3))).toMatch(
      /^spec\.template\.spec\.a.*more than 64 levels/,
    );
    expect(problemOf(nested(100_000))).toMatch(/more than 64 levels/);
  });

  it('refuses an object over the size limit, counted in bytes', () => {
    const raw = rollout({ template: { spec: { a: 'é'.repeat(objectLimits.bytes / 2) } } });
    expect(problemOf(raw)).toMatch(/over the limit of 1048576$/);
  });
});
