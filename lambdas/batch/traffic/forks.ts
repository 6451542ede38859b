import type { Service } from '../../../shared/api/core.ts';
import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, difference, patch } from '../../../shared/plan/writes.ts';
import { canaryLabels, inPlace } from '../estate.ts';
import { forkName, type Lane, LANES } from './router.ts';
import { selectorOf, serviceIn, type CanarySite } from './site.ts';

/** These change how a request reaches a pod. The Service's type and addresses stay its own. */
const KEPT_FIELDS = new Set([
  'sessionAffinity',
  'sessionAffinityConfig',
  'internalTrafficPolicy',
  'trafficDistribution',
  'ipFamilies',
  'ipFamilyPolicy',
]);

/** With one of these, a deployment tool would prune the fork, or it would claim a name that is the Service's. */
const PRIVATE_ANNOTATION =
  /^(kubectl\.kubernetes\.io\/|argocd\.argoproj\.io\/|(meta\.)?helm\.sh\/|[\w.]*fluxcd\.io\/|external-dns\.|cloud\.google\.com\/neg|service\.(alpha|beta)\.openshift\.io\/)/;

export function forkProblem(site: CanarySite, name: string): string | undefined {
  const title = `Service ${name}${inPlace(site.cluster)}`;
  const service = serviceIn(site, name);
  if (!service) return `${title} does not exist`;
  if (!selectorOf(service)) return `${title} has no selector, so it cannot be forked`;
  const taken = LANES.map((lane) => serviceIn(site, forkName(name, lane))).find(
    (fork) => fork && !site.forks.includes(fork),
  );
  return (
    taken &&
    `${title} cannot be forked: Service ${taken.metadata.name} exists and does not belong to this run`
  );
}

/** Creates a fork, or has it follow its Service. Unless it `mayReselect`, it keeps the pods that it has. */
export function keepFork(site: CanarySite, source: string, lane: Lane, mayReselect: boolean): Write[] {
  const service = serviceIn(site, source);
  if (!service || forkProblem(site, source)) return [];
  const name = forkName(source, lane);
  const live = serviceIn(site, name);
  const selector = { ...selectorOf(service), [kusionLabels.lane]: lane };
  const spec = {
    ...Object.fromEntries(Object.entries(service.spec).filter(([field]) => KEPT_FIELDS.has(field))),
    ports: service.spec.ports?.map((port) => ({ ...port, nodePort: undefined })),
  };
  const annotations = { ...annotationsOf(service), [kusionAnnotations.forkOf]: source };
  const why = { reason: `fork Service ${source} as ${name}` };
  if (live) {
    const reselection = mayReselect ? difference(live.spec.selector ?? {}, selector) : undefined;
    const changes = { metadata: { annotations }, spec: { ...spec, selector: reselection } };
    return patch(kinds.service, live, changes, why);
  }
  const metadata = {
    name,
    namespace: service.metadata.namespace,
    labels: canaryLabels(site.run),
    annotations,
  };
  return create(kinds.service, { metadata, spec: { ...spec, selector } }, why);
}

/** Proxies read their settings for a backend, such as its scheme, from these. */
const annotationsOf = ({ metadata }: Service) =>
  Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => !PRIVATE_ANNOTATION.test(key)),
  );
