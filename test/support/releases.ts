type Sides = [incumbent: number, contender: number];

export const step = (name: string, capacity: Sides, traffic: Sides = capacity) => ({
  name,
  capacity: { incumbent: capacity[0], contender: capacity[1] },
  traffic: { incumbent: traffic[0], contender: traffic[1] },
});

const fullOn = step('full on', [0, 100]);

export const strategies = {
  allIn: [fullOn],
  vanguard: [step('staging', [100, 1], [100, 0]), step('half', [50, 50]), fullOn],
  blueGreen: [step('preview', [100, 100], [1, 0]), step('switch', [100, 100], [0, 1]), fullOn],
  canary: [step('canary', [100, 10], [9, 1]), step('most', [100, 100], [1, 3]), fullOn],
};

export const conditionOf = (holder: any, type: string) =>
  (holder?.status?.conditions ?? holder?.conditions)?.find((condition: any) => condition.type === type);

export const isComplete = (release: any): boolean => conditionOf(release, 'Complete')?.status === 'True';

/** The states of a Release's strategy that hold, without their common prefix. */
export const waitsOf = (release: any): string[] =>
  Object.entries(release.status?.strategy?.state ?? {})
    .filter(([, value]) => value === 'True')
    .map(([name]) => name.replace('waitingFor', ''));
