import { randomUUID } from 'node:crypto';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import type { Signature } from '../../shared/api/towpath/signature.ts';
import { fitName } from '../../shared/delivery/names.ts';
import { signaturesFor } from '../../shared/delivery/signatures.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { clusterKind } from '../../shared/kube/kinds.ts';
import { apiVersionOf } from '../../shared/kube/object.ts';
import { identityOf } from './describe.ts';
import { EXIT, type ExitCode, Failure } from './exit.ts';
import { find, rootOf, titleOf } from './find.ts';
import { policiesOn, readHistory } from './holds.ts';
import type { Session } from './session.ts';

const WHO_AM_I = clusterKind('authentication.k8s.io/v1', 'SelfSubjectReview');

const SIGNATURES = {
  approve: { kind: towpathKinds.approval, effect: 'approves' },
  override: { kind: towpathKinds.override, effect: 'overrides the policies on' },
} as const;

interface SignOptions {
  reason?: string;
  forVersion?: string;
  dryRun?: boolean;
  output?: 'json';
}

/** Creates an Approval or an Override, in the caller's name, for the version that is under way. */
export const sign =
  (verb: keyof typeof SIGNATURES) =>
  async (
    session: Session,
    words: string[],
    { reason, forVersion, dryRun, output }: SignOptions,
  ): Promise<ExitCode> => {
    const { kube, screen } = session;
    const { kind, effect } = SIGNATURES[verb];
    const target = await rootOf(session, await find(session, words));
    const { name, namespace, uid } = target.object.metadata;
    const refuse = (why: string) =>
      new Failure(EXIT.doesNotApply, `Cannot ${verb} ${titleOf(target)}: ${why}.`);

    const [history, by, all, policies] = await Promise.all([
      readHistory(session, target),
      whoAmI(kube),
      kube.list<Signature>(kind, { namespace }),
      policiesOn(session, target),
    ]);
    const chapter = history?.versions.at(-1);
    if (
      !history ||
      !chapter ||
      chapter.transitions.some(({ what }) => what === 'promoted' || what === 'restored')
    )
      throw refuse('Towpath has seen no update that is under way');
    const { version, images } = chapter;
    if (forVersion !== undefined && forVersion !== version)
      throw refuse(`the version under way is ${version}, not ${forVersion}`);

    const isRepeat = signaturesFor(all, target.object, version, history).some(
      ({ spec }) => spec.by.name === by.name && by.groups.every((group) => spec.by.groups.includes(group)),
    );
    const release = {
      apiVersion: apiVersionOf(target.subject.kind),
      kind: target.subject.kind.kind,
      name,
      uid,
    };
    const metadata = {
      name: fitName(name, `-${randomUUID().slice(0, 8)}`),
      namespace,
      ownerReferences: [release],
    };
    if (!dryRun && !isRepeat) await kube.create(kind, { metadata, spec: { release, version, by, reason } });

    const what = `version ${version}${images.length > 0 ? ` (${images.join(' ')})` : ''}`;
    const already = isRepeat ? `${by.name} has signed for ${what}` : undefined;
    if (output) {
      const created = dryRun || isRepeat ? undefined : metadata.name;
      screen.json({ ...identityOf(target), command: verb, dryRun, version, images, by, created, already });
    } else if (already) screen.say(`${titleOf(target)}: nothing to send, as ${already}.`);
    else
      screen.say(`${titleOf(target)}: ${by.name} ${effect} ${what}.${dryRun ? ' Not sent (dry run).' : ''}`);

    const wanted = policies.flatMap(({ spec }) =>
      verb === 'approve'
        ? (spec?.approvals ?? []).flatMap(({ groups }) => groups)
        : (spec?.overrides?.groups ?? []),
    );
    if (wanted.length > 0 && !wanted.some((group) => by.groups.includes(group)))
      screen.warn(
        `You are not in ${[...new Set(wanted)].join(' or ')}, so a policy that asks for that will not count it.`,
      );
    return EXIT.ok;
  };

async function whoAmI(kube: Kube): Promise<Signature['spec']['by']> {
  const { status } = await kube.create(WHO_AM_I, { metadata: { name: '' } });
  const { username = '', groups = [] } =
    (status as { userInfo?: { username?: string; groups?: string[] } }).userInfo ?? {};
  return { name: username, groups };
}
