import type { ControllerEntry } from '../catalog/entry.ts';
import { together } from '../catalog/together.ts';
import type { Kind, NewObject } from '../kube/object.ts';
import { argoDefinitions } from './argo/definitions.ts';
import type { Definition } from './definition.ts';
import { kusionDefinitions } from './kusionstack/definitions.ts';
import { numaplaneDefinitions } from './numaplane/definitions.ts';
import { shipperDefinitions } from './shipper/definitions.ts';
import { structuralSchema } from './structural-schema.ts';

/** Marks a CRD as ours to update. Stored in clusters: never change it. */
export const ownerLabel = { key: 'app.kubernetes.io/managed-by', value: 'towpath' } as const;

const definitions: Definition[] = [
  ...argoDefinitions,
  ...shipperDefinitions,
  ...kusionDefinitions,
  ...numaplaneDefinitions,
];

export const schemaOf = (kind: Kind): Definition['schema'] | undefined =>
  definitions.find((each) => each.kind === kind)?.schema;

const crdName = ({ plural, group }: Kind): string => `${plural}.${group}`;

/** The CRD of each kind that Towpath defines and that these controllers have as a root or may access. */
export function crdsFor(entries: readonly ControllerEntry[]): NewObject[] {
  const used = together(entries)
    .flatMap(({ roots, access }) => [...roots, ...access.map(({ kind }) => kind)])
    .map(crdName);
  return definitions.filter(({ kind }) => used.includes(crdName(kind))).map(crdOf);
}

function crdOf({ kind, schema, shortNames, subresources, columns }: Definition): NewObject {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: crdName(kind), labels: { [ownerLabel.key]: ownerLabel.value } },
    spec: {
      group: kind.group,
      scope: kind.namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        singular: kind.kind.toLowerCase(),
        plural: kind.plural,
        shortNames,
      },
      versions: [
        {
          name: kind.version,
          served: true,
          storage: true,
          subresources,
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: structuralSchema(schema) },
        },
      ],
    },
  };
}
