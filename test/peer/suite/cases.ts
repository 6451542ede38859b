import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Case {
  /** `Canary/EphemeralMetadata` is the method `TestEphemeralMetadata` of `CanarySuite`. */
  name: string;
  /** The Go test that runs its suite. */
  entry: string;
  method: string;
  /** Why neither side runs it. */
  leftOut?: string;
  /** Its manifests name this namespace. */
  namespace?: string;
  /** The suite's own setting for slower pods, where a case must make several edits before any pod is ready. */
  podDelay: number;
}

const LEFT_OUT: [RegExp, string][] = [
  [/^StepPlugin\//, 'needs a Go plugin'],
  [/^AppMesh\//, "needs App Mesh's CRDs"],
  [/^AWS\/ALB(Canary|BlueGreen)Update/, 'needs a real load balancer'],
  [/^Functional\/ControllerMetrics$/, "reads the controller's own metrics port"],
];

export function casesIn(directory: string): Case[] {
  const source = readdirSync(directory)
    .filter((file) => file.endsWith('_test.go'))
    .map((file) => readFileSync(join(directory, file), 'utf8'))
    .join('\n');
  const entries = new Map(
    [...source.matchAll(/^func (Test\w+)\(t \*testing\.T\) \{\s+suite\.Run\(t, new\((\w+)Suite\)/gm)].map(
      ([, entry, suite]) => [suite, entry],
    ),
  );
  return [...source.matchAll(/^func \(\w+ \*(\w+)Suite\) Test(\w+)\(\)/gm)].map(([, suite, title]) => {
    const name = `${suite}/${title}`;
    return {
      name,
      entry: entries.get(suite)!,
      method: `Test${title}`,
      leftOut: LEFT_OUT.find(([pattern]) => pattern.test(name))?.[1],
      namespace: /^APISIX\/.*SetHeader/.test(name) ? 'default' : undefined,
      podDelay: name === 'Canary/RolloutWithMaxSurgeScalingDuringUpdate' ? 5 : 0,
    };
  });
}
