import type { Kube } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import { traefikKinds } from './crds.ts';

const NAME = 'sandbox-http-only';
const NGINX = 'nginx.ingress.kubernetes.io';

const annotation = (name: string) =>
  `object.metadata.?annotations[?'${NGINX}/${name}'].orValue('').upperAscii()`;
const noH2cIn = (services: string) => `${services}.orValue([]).all(s, s.?scheme.orValue('') != 'h2c')`;

/** For each kind, a CEL expression that holds for the objects that are let in. */
const allowed: [Kind, string][] = [
  [traefikKinds.ingressRouteTcp, 'false'],
  [traefikKinds.ingressRouteUdp, 'false'],
  [traefikKinds.grpcRoute, 'false'],
  [traefikKinds.tlsRoute, 'false'],
  [traefikKinds.ingressRoute, `object.spec.?routes.orValue([]).all(r, ${noH2cIn('r.?services')})`],
  [
    traefikKinds.traefikService,
    [
      'weighted.?services',
      'highestRandomWeight.?services',
      'mirroring.?mirrors',
      'mirroring.optMap(m, [m])',
      'failover.optMap(f, [f.service, f.fallback])',
    ]
      .map((services) => noH2cIn(`object.spec.?${services}`))
      .join(' && '),
  ],
  [kinds.service, `object.spec.?ports.orValue([]).all(p, !p.?appProtocol.orValue('').endsWith('h2c'))`],
  [
    kinds.ingress,
    `${annotation('backend-protocol')} != 'GRPC' && ${annotation('ssl-passthrough')} in ['', 'FALSE']`,
  ],
];

/**
 * For TCP, UDP and cleartext HTTP/2, Traefik ignores its proxy setting and would dial a pod's made-up address.
 * So the API server refuses the objects that ask for those.
 */
export async function allowOnlyHttp(kube: Kube): Promise<void> {
  const resourceRules = allowed.map(([{ group, plural }]) => ({
    apiGroups: [group],
    apiVersions: ['*'],
    resources: [plural],
    operations: ['CREATE', 'UPDATE'],
  }));
  const validations = allowed.map(([{ kind }, expression]) => ({
    expression: `request.kind.kind != '${kind}' || (${expression})`,
    message: "The sandbox's Traefik carries only HTTP/1.1 to pods: no TCP, UDP, TLS passthrough, gRPC or h2c",
  }));
  await kube.create(kinds.validatingAdmissionPolicy, {
    metadata: { name: NAME },
    spec: { matchConstraints: { resourceRules }, validations },
  });
  await kube.create(kinds.validatingAdmissionPolicyBinding, {
    metadata: { name: NAME },
    spec: { policyName: NAME, validationActions: ['Deny'] },
  });
}
