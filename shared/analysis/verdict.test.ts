import { judge } from './verdict.ts';

const now = new Date('2030-01-01T12:00:00Z');
const success = (successCondition: string, result) => judge({ successCondition }, result, now);
const failure = (failureCondition: string, result) => judge({ failureCondition }, result, now);

describe('a measurement with data', () => {
  it.each([[0], [''], [false], [{}], [[NaN, 1]]])('passes with no conditions: %j', (result) => {
    expect(judge({ successCondition: '' }, result, now)).toEqual({ phase: 'Successful' });
  });

  it('lets a lone condition decide both ways', () => {
    expect([success('result < 1', 0), success('result < 1', 2)]).toEqual([
      { phase: 'Successful' },
      { phase: 'Failed' },
    ]);
    expect([failure('result > 1', 0), failure('result > 1', 2)]).toEqual([
      { phase: 'Successful' },
      { phase: 'Failed' },
    ]);
  });

  it.each([
    [1, 'Successful'],
    [3, 'Failed'],
    [5, 'Failed'],
    [9, 'Inconclusive'],
  ])('with both conditions, where failure wins, judges %d %s', (result, phase) => {
    const conditions = { successCondition: 'result < 4', failureCondition: 'result in 3..5' };
    expect(judge(conditions, result, now)).toEqual({ phase });
  });

  it('is an Error that names the condition when that is broken or not a bool', () => {
    expect(success('result', 1)).toEqual({
      phase: 'Error',
      message: 'successCondition: expected bool, got float',
    });
    expect(judge({ successCondition: 'true', failureCondition: 'reslt > 1' }, 1, now)).toEqual({
      phase: 'Error',
      message: 'failureCondition: unknown name reslt (column 1)',
    });
  });

  it.each([
    ['all(filter(result, # > 5), # < 9)', [1]],
    ['let high = filter(result, # > 5); all(high, # < 9)', [1]],
    ['result[0] < 2', [1, NaN]],
    ['result.ok', { ok: true, errors: [], next: null }],
  ])('is not held back by what is empty but was computed or never read: %s', (condition, result) => {
    expect(success(condition, result)).toEqual({ phase: 'Successful' });
  });
});

describe('a measurement with missing data', () => {
  it.each([[null], [NaN], [[]], [[NaN, null]]])('does not pass with no conditions: %p', (result) => {
    expect(judge({}, result, now)).toEqual({
      phase: 'Inconclusive',
      message: expect.stringMatching(/^No data/),
    });
  });

  it.each([
    ['result[0] < 1', [], 'Error', 'result is empty'],
    ['result[0] < 1', [NaN], 'Failed', 'result[0] is NaN'],
    ['result < 1', null, 'Error', 'result is nil'],
    ['asInt(result) < 1', NaN, 'Error', 'result is NaN'],
    ['result != 1', null, 'Inconclusive', 'result is nil'],
    ['all(result, # < 1)', [], 'Inconclusive', 'result is empty'],
    ['none(result, # > 1)', [0, NaN], 'Inconclusive', '# is NaN'],
    ['sum(result) < 1', [], 'Inconclusive', 'result is empty'],
    ['max(result) < 1', [0, NaN], 'Inconclusive', 'an item is NaN'],
    ['0 not in result', [NaN], 'Inconclusive', 'an item is NaN'],
    ['first(result) != 1', [], 'Inconclusive', 'the item asked for is nil'],
    ['len(filter(result, # > 1)) == 0', [], 'Inconclusive', 'result is empty'],
    ['find(result, # > 1) == nil', [], 'Inconclusive', 'result is empty'],
    ['all(result[0].Values, {# <= 0.01})', [{ Values: [] }], 'Inconclusive', 'result[0].Values is empty'],
    ['result.status != "down"', {}, 'Inconclusive', 'result.status is nil'],
    ['result.a == result.b', {}, 'Inconclusive', 'result.a is nil'],
    ['!(result.bad / result.all > 0.1)', { bad: 0, all: 0 }, 'Inconclusive', 'a computed value is NaN'],
    ['!(asFloat(result) > 1)', 'NaN', 'Inconclusive', 'a computed value is NaN'],
    ['len(result) > 0 && !(result[0] > 1)', [NaN], 'Inconclusive', 'result[0] is NaN'],
    ['!(default(result, 0) > 1)', NaN, 'Inconclusive', 'result is NaN'],
  ])('does not pass %s on %p', (condition, result, phase, what) => {
    expect(success(condition, result)).toEqual({
      phase,
      message: expect.stringContaining(`No data: ${what}.`),
    });
  });

  it('does not pass a lone failure condition that NaN makes false', () => {
    expect(failure('result[0] > 0.05', [NaN])).toEqual({
      phase: 'Inconclusive',
      message: 'No data: result[0] is NaN. To allow for missing data, test for it with isNaN()',
    });
  });

  it.each([
    ['len(result) == 0 || result[0] < 1', []],
    ['result == [] || result[0] < 1', []],
    ['isNaN(result[0]) || result[0] < 1', [NaN]],
    ['all(result, isNaN(#) || # < 1)', [0, NaN]],
    ['isNil(result) || result < 1', null],
    ['default(result, 0) < 1', null],
    ['(result ?? 0) < 1', null],
    ['(first(result) ?? 0) < 1', []],
    ['result == nil || result < 1', null],
    ['result.errors?.count == nil', {}],
    ['result.error in [nil, ""]', {}],
    ['true', null],
  ])('obeys %s on %p, both ways', (condition, result) => {
    expect(success(condition, result)).toEqual({ phase: 'Successful' });
    expect(failure(`!(${condition})`, result)).toEqual({ phase: 'Successful' });
    expect(failure(condition, result)).toEqual({ phase: 'Failed' });
  });

  it('lets a guard in one condition cover the other', () => {
    const conditions = { successCondition: 'isNaN(result) || result < 1', failureCondition: 'result >= 1' };
    expect(judge(conditions, NaN, now)).toEqual({ phase: 'Successful' });
  });
});
