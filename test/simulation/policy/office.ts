import { towpathKinds } from '../../../shared/api/towpath/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, refTo, timestamp } from '../../../shared/kube/object.ts';
import type { World } from '../model/world.ts';

/** A policy's spec, with the times of a freeze in seconds from now. */
export type Draft = Record<string, unknown> & { freeze?: { seconds?: number; reason?: string } };

/** The people who make policies and sign, in a cluster that has Towpath's own kinds. */
export class Office {
  readonly world: World;
  readonly namespace: string;
  #signed = 0;

  constructor(world: World, namespace: string) {
    this.world = world;
    this.namespace = namespace;
    world.store.hasOwnCrds = true;
    world.store.create(kinds.validatingAdmissionPolicyBinding, { metadata: { name: 'towpath-signatures' } });
    world.store.create(kinds.namespace, { metadata: { name: namespace, labels: { tier: 'production' } } });
  }

  /** Creates or replaces it, or with no spec deletes it. A name that begins with `all` makes a ClusterReleasePolicy. */
  decree(name: string, draft?: Draft): void {
    const { store, clock } = this.world;
    const kind = name.startsWith('all') ? towpathKinds.clusterPolicy : towpathKinds.policy;
    const metadata = { name, namespace: kind.namespaced ? this.namespace : undefined };
    const stored = store.get(refTo(kind, { metadata }));
    const { seconds, ...rest } = draft?.freeze ?? {};
    const freeze = draft?.freeze && {
      ...rest,
      until: seconds && timestamp(new Date(clock.now + seconds * 1000)),
    };
    const object = JSON.parse(JSON.stringify({ metadata, ...stored, spec: { ...draft, freeze } }));
    if (draft) store[stored ? 'update' : 'create'](kind, object);
    else if (stored) store.delete(refTo(kind, stored));
  }

  get policies(): any[] {
    return [towpathKinds.policy, towpathKinds.clusterPolicy].flatMap((kind) => this.world.store.all(kind));
  }

  /** The names in every queue. */
  get queued(): string[] {
    return this.policies.flatMap(({ status }) => status?.queue ?? []).map(({ key }) => key.name);
  }

  historyOf(object: any): any {
    const all = this.world.store.all(towpathKinds.history);
    return all.find(({ metadata }) => metadata.ownerReferences[0].uid === object.metadata.uid)?.status;
  }

  /** One line for each transition of its latest version, or of an earlier one. */
  storyOf(object: any, back = 0): string[] {
    const { transitions } = this.historyOf(object).versions.at(-1 - back);
    return transitions.map(({ what, cause, actor }) => [what, cause, actor?.name].filter(Boolean).join(': '));
  }

  approve(object: any, name: string, groups = ['sre'], more: object = {}): void {
    this.#sign(towpathKinds.approval, object, { by: { name, groups }, ...more });
  }

  override(object: any, groups = ['sre']): void {
    this.#sign(towpathKinds.override, object, { by: { name: 'on-call', groups }, reason: 'A hotfix' });
  }

  #sign(kind: Kind, { apiVersion, kind: kindName, metadata: { name, uid } }: any, spec: object): void {
    const version = this.historyOf({ metadata: { uid } })?.versions.at(-1)?.version;
    if (!version) return;
    this.world.store.create(kind, {
      metadata: { name: `signature-${++this.#signed}`, namespace: this.namespace },
      spec: { release: { apiVersion, kind: kindName, name, uid }, version, ...spec },
    });
  }
}
