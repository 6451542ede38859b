import { z } from 'zod';
import { catalog } from '../catalog/index.ts';
import { crdsFor } from './crds.ts';
import { kinds } from '../kube/kinds.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { freeForm, int32, intOrString, objectMeta, stringMap, time } from '../api/fields.ts';
import { structuralSchema } from '../api/structural-schema.ts';

const namesFor = (entries) => crdsFor(entries).map((crd) => crd.metadata.name);

describe('crdsFor', () => {
  it('defines every custom root in the catalog', () => {
    const custom = catalog
      .flatMap(({ roots }) => roots)
      .filter((kind) => !Object.values(kinds).includes(kind));
    expect(namesFor(catalog)).toEqual(
      expect.arrayContaining(custom.map((kind) => `${kind.plural}.${kind.group}`)),
    );
  });

  it('defines a kind once, however many controllers use it', () => {
    const reader = { roots: [kinds.service], access: [{ kind: argoKinds.rollout }] };
    expect(namesFor([reader])).toEqual(['rollouts.argoproj.io']);
    expect(namesFor([reader, { roots: [argoKinds.rollout], access: [] }])).toEqual(['rollouts.argoproj.io']);
  });

  it('defines nothing for controllers of built-in kinds', () => {
    expect(namesFor([{ roots: [kinds.service], access: [] }])).toEqual([]);
  });
});

describe('structuralSchema', () => {
  it('uses only what a CRD allows', () => {
    const schema = z.strictObject({
      metadata: objectMeta,
      counts: z.array(int32).describe('Some counts.'),
      surge: intOrString.optional(),
      at: time.optional(),
      labels: stringMap.optional(),
      config: freeForm.optional(),
    });
    expect(structuralSchema(schema)).toEqual({
      type: 'object',
      required: ['counts'],
      properties: {
        metadata: { type: 'object' },
        counts: { type: 'array', description: 'Some counts.', items: { type: 'integer', format: 'int32' } },
        surge: { 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }] },
        at: { type: 'string', format: 'date-time' },
        labels: { type: 'object', additionalProperties: { type: 'string' } },
        config: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      },
    });
  });

  it('refuses a recursive schema', () => {
    const tree = z.object({ children: z.lazy(() => z.array(tree)) });
    expect(() => structuralSchema(tree)).toThrow('cannot express');
  });
});
