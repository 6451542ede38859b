import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startCluster } from '../../infra/local/cluster/index.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { podHash } from '../../shared/api/argo/hash.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { rolloutSchema } from '../../shared/api/argo/rollout.ts';
import { crdsFor } from '../../shared/api/crds.ts';
import { installCrds } from '../../shared/api/install.ts';
import { parseObject } from '../../shared/api/parse.ts';
import { corpusObjects } from './corpus.ts';

const examples = corpusObjects('argo-rollouts/examples', 'Rollout');
const [ours] = crdsFor([{ roots: [argoKinds.rollout], access: [] }]);
const upstream = corpusObjects('argo-rollouts/crds', 'CustomResourceDefinition')
  .map(({ object }) => object)
  .find((crd) => crd.metadata.name === ours.metadata.name);

const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;

/** One line for each field outside the pod template, with all that decides what the server admits there. */
function fields(node, path = ''): string[] {
  if (path === '.spec.template') return [path];
  const traits = [
    node.type ?? (node['x-kubernetes-int-or-string'] && 'int-or-string'),
    node.format,
    node['x-kubernetes-preserve-unknown-fields'] && 'free-form',
    node['x-kubernetes-validations']?.map(({ rule }) => rule),
    node.required?.toSorted(),
    node.enum,
    JSON.stringify(node.default),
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

describe("our Rollout CRD beside upstream's", () => {
  it('has the same fields, types and requirements', () => {
    expect(fields(schemaOf(ours))).toEqual(fields(schemaOf(upstream)));
  });

  it('has the same names, subresources and columns', () => {
    const [{ schema: _, ...version }] = ours.spec.versions;
    expect(upstream.spec).toMatchObject({ ...ours.spec, versions: [version] });
  });

  it("gives one pod hash with and without upstream's defaults", () => {
    const { spec } = schemaOf(upstream).properties.spec.properties.template.properties;
    const [defaulted, bare] = [true, false].map((withDefaults) => ({ spec: filled(spec, withDefaults) }));
    expect(defaulted).not.toEqual(bare);
    expect(podHash(defaulted)).toBe(podHash(bare));
  });
});

describe("upstream's examples", () => {
  // Upstream's CRD goes under another group, so that one server can hold both.
  const group = 'upstream.example.com';
  let cluster;
  let kubectl;

  beforeAll(async () => {
    ({ kubectl } = await findPrograms(['kubectl']));
    cluster = await startCluster();
    const renamed = { metadata: { name: `rollouts.${group}` }, spec: { ...upstream.spec, group } };
    await installCrds(cluster.kube, [ours, renamed]);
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
    '$file passes strict validation, parses, and hashes alike under both CRDs',
    async ({ object }) => {
      const underOurs = await admitted(object);
      const underUpstream = await admitted(object, `${group}/v1alpha1`);

      expect(parseObject(rolloutSchema, underOurs)).toMatchObject({ ok: true });
      expect(parseObject(rolloutSchema, underUpstream)).toMatchObject({ ok: true });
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
