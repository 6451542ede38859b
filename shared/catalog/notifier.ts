import { argoKinds } from '../api/argo/kinds.ts';
import { NOTIFICATION_CONFIG_MAP, NOTIFICATION_SECRET } from '../api/argo/notifications.ts';
import { kinds } from '../kube/kinds.ts';
import { isReleaser, setupAccess } from './delivery.ts';
import type { Access, ControllerEntry } from './entry.ts';

// The notifier is no controller: it watches nothing, and controllers send it its keys.

export const NOTIFIER_CONCURRENCY = 5;

export const tellsNotifier = ({ access }: ControllerEntry): boolean =>
  access.some(({ names }) => names?.includes(NOTIFICATION_CONFIG_MAP));

export const notifierAccess = (entries: readonly ControllerEntry[]): Access[] => [
  { ...setupAccess, why: 'read services, triggers and templates' },
  { kind: kinds.secret, verbs: ['get'], names: [NOTIFICATION_SECRET], why: "read the services' credentials" },
  ...[...new Set(entries.flatMap((entry) => (isReleaser(entry) ? entry.roots : [])))].map((kind): Access => ({
    kind,
    verbs: ['get'],
    why: 'read a release that is too large to be passed on',
  })),
  { kind: argoKinds.analysisRun, verbs: ['list'], why: 'give templates analysisRuns' },
  { kind: kinds.service, verbs: ['get'], why: 'tell a Service from a host' },
  {
    kind: kinds.service,
    subresource: 'proxy',
    verbs: ['get', 'create', 'update', 'patch'],
    why: 'call in-cluster webhooks with GET, POST, PUT and PATCH',
  },
  { kind: kinds.event, verbs: ['create'], why: 'report what could not be sent' },
];
