import type { Kind } from '../kube/object.ts';
import { argoDefinitions } from './argo/definitions.ts';
import type { Definition } from './definition.ts';
import { kusionDefinitions } from './kusionstack/definitions.ts';
import { numaplaneDefinitions } from './numaplane/definitions.ts';
import { shipperDefinitions } from './shipper/definitions.ts';
import { towpathDefinitions } from './towpath/definitions.ts';

export const definitions: Definition[] = [
  ...argoDefinitions,
  ...shipperDefinitions,
  ...kusionDefinitions,
  ...numaplaneDefinitions,
  ...towpathDefinitions,
];

export const schemaOf = (kind: Kind): Definition['schema'] | undefined =>
  definitions.find((each) => each.kind === kind)?.schema;
