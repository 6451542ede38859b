import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startCluster } from '../../infra/local/cluster/index.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { checksOf } from '../../shared/analysis/checks.ts';
import { providerProblem } from '../../shared/analysis/providers/index.ts';
import { argoDefinitions } from '../../shared/api/argo/definitions.ts';
import { podHash } from '../../shared/api/argo/hash.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { parseObject } from '../../shared/api/parse.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import { corpusObjects } from './corpus.ts';

const examples = corpusObjects('argo-rollouts/examples')
  .filter(({ object }) => object.apiVersion.startsWith('argoproj.io/'))
  .map((example) => ({ ...example, kind: example.object.kind }));

// One example leaves a placeholder unquoted. YAML reads it as a map keyed by a map, which kubectl cannot send.
const loadTest = examples.find(
  ({ file, kind }) => file.endsWith('rollout-linkerd.yaml') && kind === 'AnalysisTemplate',
).object;
loadTest.spec.metrics[0].provider.job.spec.template.metadata.annotations['linkerd.io/inject'] =
  '{{args.linkerd-enabled}}';

const ourCrds = crdsFor([{ roots: Object.values(argoKinds), access: [] }]);
const upstreamCrds = corpusObjects('argo-rollouts/crds-1.10', 'CustomResourceDefinition').map(
  ({ object }) => object,
);
const crdOf = (crds, kind) => crds.find(({ spec }) => spec.names.kind === kind);

/** Upstream's main branch has these, and no release yet. */
const AFTER_1_10 = /^\.status\.duration\b|\.authentication\.basicAuth\b/;

const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;

/** One line for each field outside pod templates and Job specs, with all that decides what the server admits there. */
function fields(node, path = ''): string[] {
  if (/^\.spec(\.templates\[\])?\.template$|\.job\.spec$/.test(path)) return [path];
  // Upstream's server gives Datadog's fields their defaults and enums. Here the provider does.
  const isDatadog = path.includes('.datadog.');
  const traits = [
    node.type ?? (node['x-kubernetes-int-or-string'] && 'int-or-string'),
    node.format,
    node['x-kubernetes-preserve-unknown-fields'] && 'free-form',
    node['x-kubernetes-validations']?.map(({ rule }) => rule),
    node.required?.toSorted(),
    !isDatadog && node.enum,
    !isDatadog && JSON.stringify(node.default),
  ];
  return [
    `${path} ${traits.filter(Boolean).join(' ')}`,
    ...Object.entries(node.properties ?? {}).flatMap(([name, field]) => fields(field, `${path}.${name}`)),
    ...(node.items ? fields(node.items, `${path}[]`) : []),
    ...(node.additionalProperties ? fields(node.additionalProperties, `${path}.*`) : []),
  ].sort();
}

/** A value with every field of the schema. A field that has a default holds it, or is left out. */
function filled(node, withDefaults) {
  if ('default' in node) return withDefaults ? node.default : undefined;
  if (node.items) return [filled(node.items, withDefaults)];
  if (!node.properties) return 'x';
  return Object.fromEntries(
    Object.entries(node.properties).map(([name, field]) => [name, filled(field, withDefaults)]),
  );
}

describe.each(upstreamCrds)("our $spec.names.kind CRD beside upstream's", (upstream) => {
  const ours = crdOf(ourCrds, upstream.spec.names.kind);

  it('has the same fields, types and requirements', () => {
    const released = fields(schemaOf(ours)).filter((field) => !AFTER_1_10.test(field));
    expect(released).toEqual(fields(schemaOf(upstream)));
  });

  it('has the same names, subresources and columns', () => {
    const [{ schema: _, ...version }] = ours.spec.versions;
    expect(upstream.spec).toMatchObject({ ...ours.spec, versions: [version] });
  });
});

describe('the pod hash', () => {
  it("is the same with and without upstream's defaults", () => {
    const { spec } = schemaOf(crdOf(upstreamCrds, 'Rollout')).properties.spec.properties.template.properties;
    const [defaulted, bare] = [true, false].map((withDefaults) => ({ spec: filled(spec, withDefaults) }));
    expect(defaulted).not.toEqual(bare);
    expect(podHash(defaulted)).toBe(podHash(bare));
  });
});

describe("upstream's examples", () => {
  // Upstream's CRDs go under another group, so that one server can hold both.
  const group = 'upstream.example.com';
  let cluster;
  let kubectl;

  beforeAll(async () => {
    ({ kubectl } = await findPrograms(['kubectl']));
    cluster = await startCluster();
    const renamed = upstreamCrds.map(({ spec }) => ({
      metadata: { name: `${spec.names.plural}.${group}` },
      spec: { ...spec, group },
    }));
    await installCrds(cluster.kube, [...ourCrds, ...renamed]);
  });
  afterAll(() => cluster?.stop());

  async function admitted(object, apiVersion = object.apiVersion) {
    const flags = ['--dry-run=server', '--validate=strict', '--output=json', '--filename=-'];
    const running = promisify(execFile)(kubectl, ['create', '--kubeconfig', cluster.kubeconfig, ...flags]);
    const metadata = { ...object.metadata, namespace: 'default' };
    running.child.stdin.end(JSON.stringify({ ...object, apiVersion, metadata }));
    return JSON.parse((await running).stdout);
  }

  it.each(examples)(
    'the $kind in $file passes strict validation, parses, and hashes alike under both CRDs',
    async ({ object }) => {
      const { schema } = argoDefinitions.find(({ kind }) => kind.kind === object.kind);
      const underOurs = await admitted(object);
      const underUpstream = await admitted(object, `${group}/v1alpha1`);

      expect(parseObject(schema, underOurs)).toMatchObject({ ok: true });
      expect(parseObject(schema, underUpstream)).toMatchObject({ ok: true });
      expect(podHash(underOurs.spec.template ?? {})).toBe(podHash(underUpstream.spec.template ?? {}));
    },
  );

  it('would fail strict validation with a misspelled field', async () => {
    const { object } = examples[0];
    await expect(admitted({ ...object, spec: { ...object.spec, replica: 1 } })).rejects.toThrow(
      'unknown field',
    );
  });
});

it.each(examples.filter(({ object }) => object.spec.metrics))(
  'the metrics of the $kind in $file are valid',
  ({ object }) => {
    const { metrics, args = [] } = object.spec;
    const given = args.map((argument) => ({
      value: /delay|interval/.test(argument.name) ? '1s' : '1',
      ...argument,
    }));
    const checks = checksOf({ metrics, args: given });
    expect(checks).toMatchObject({ ok: true });
    expect(checks.value.flatMap(({ metric }) => providerProblem(metric) ?? [])).toEqual([]);
  },
);
