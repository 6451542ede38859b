import type { Kind, NewObject } from '../../shared/kube/object.ts';

/** A CRD that stores whatever it is given. */
export const schemalessCrd = ({ group, version, kind, plural }: Kind): NewObject => ({
  metadata: {
    name: `${plural}.${group}`,
    // Required of any group under k8s.io.
    annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
  },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});
