import { aChildOf, anEntry, anObject } from '../../test/support/intake.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { catalog } from './index.ts';
import { intakeAccess, keysFor, sourcesFor } from './intake.ts';
import { itself, namedByAnnotation, namedByLabel, owner, type WakeRule } from './watch.ts';

const woken = (route: WakeRule, { metadata }: any, scope = {}) =>
  keysFor({ controller: 'rollout', kind: kinds.job, wakes: [route] }, { metadata }, scope).map(
    (key) => `${key.kind} ${key.namespace}/${key.name}`,
  );

describe('routes', () => {
  const ownedBy = (change: object) =>
    anObject('job', {
      metadata: { ownerReferences: [{ ...aChildOf('web').metadata.ownerReferences![0], ...change }] },
    });
  const annotated = (annotations: object) => anObject('job', { metadata: { annotations } });
  const byAnnotation = namedByAnnotation(argoKinds.rollout, 'name', 'namespace');

  it('follow the controlling owner, in any version', () => {
    expect(woken(owner(argoKinds.rollout), ownedBy({ apiVersion: 'argoproj.io/v1' }))).toEqual([
      'Rollout shop/web',
    ]);
  });

  it.each([{ apiVersion: 'rollout.kusionstack.io/v1alpha1' }, { kind: 'Experiment' }, { controller: false }])(
    'pass over an owner with %j',
    (change) => expect(woken(owner(argoKinds.rollout), ownedBy(change))).toEqual([]),
  );

  it('follow a label or an annotation, which may name another namespace', () => {
    const labelled = anObject('job', { metadata: { labels: { app: 'web' } } });
    expect(woken(namedByLabel(argoKinds.rollout, 'app'), labelled)).toEqual(['Rollout shop/web']);
    expect(woken(byAnnotation, annotated({ name: 'web', namespace: 'bank' }))).toEqual(['Rollout bank/web']);
    expect(woken(byAnnotation, annotated({}))).toEqual([]);
  });

  it('make no key that is malformed or outside the scope', () => {
    expect(woken(byAnnotation, annotated({ name: 'x'.repeat(254) }))).toEqual([]);
    expect(
      woken(byAnnotation, annotated({ name: 'web', namespace: 'bank' }), { namespaces: ['shop'] }),
    ).toEqual([]);
  });
});

describe('two controllers that want one kind', () => {
  const entries = ['a', 'b'].map((name) => anEntry(name, [{ kind: kinds.service, wakes: [itself] }]));

  it('share a watch in each namespace', () => {
    const sources = sourcesFor(entries, { namespaces: ['shop', 'bank'] });
    expect(sources.map(({ id, interests }) => [id, interests.length])).toEqual([
      ['v1/services in shop', 2],
      ['v1/services in bank', 2],
    ]);
  });

  it('share one read-only grant', () => {
    expect(intakeAccess(entries)).toMatchObject([{ kind: kinds.service, verbs: ['list', 'watch'] }]);
  });
});

it.each(catalog)(
  'the $name entry watches its roots, and takes references only from them',
  ({ roots, watches }) => {
    const ofRoots = watches.filter(({ wakes }) => wakes.includes(itself));
    expect(new Set(ofRoots.map(({ kind }) => kind))).toEqual(new Set(roots));
    expect(watches.filter((watch) => watch.references && !ofRoots.includes(watch))).toEqual([]);
  },
);
