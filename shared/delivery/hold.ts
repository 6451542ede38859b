import type { History, Hold } from '../api/towpath/history.ts';
import type { Signature } from '../api/towpath/signature.ts';
import { type KubeObject, timestamp } from '../kube/object.ts';
import type { Edition, HeldRelease } from '../plan/controller.ts';
import { earliest } from '../plan/time.ts';
import { quote } from './blocks.ts';
import type { Candidate } from './candidate.ts';
import { noRules, type Policy, type Rulebook, selects } from './policies.ts';
import { isAdmitted } from './queue.ts';
import { isIn, signaturesFor } from './signatures.ts';
import { nextChange, nextOpening } from './window.ts';

// The one question that every planner asks before a step.

/** What the delivery layer knows when a planner runs. */
export interface Rules extends Rulebook {
  /** By each release's uid. */
  releases: ReadonlyMap<string, Pick<Candidate, 'team'> & { history: History }>;
}

export const unruled: Rules = { ...noRules, releases: new Map() };

export interface StepRequest {
  object: KubeObject;
  edition: Edition;
  /** The percentage of the traffic, or else of the pods, that the edition would have after the step. */
  share: number;
  /** What the RolloutBlocks say, and what its group does. Each API reads those in its own way. */
  block?: Hold;
  group?: Hold;
}

/** For a plan's `holds`. */
export const holding = ({ metadata }: KubeObject, edition: Edition, hold: Hold | undefined): HeldRelease[] =>
  hold ? [{ uid: metadata.uid, edition, hold }] : [];

/** Why the release may not take the step, if it may not. The first of these that objects gives the reason. */
export function holdOn(rules: Rules, request: StepRequest, now: Date): Hold | undefined {
  const { object, edition, block, group } = request;
  if (block || isGoingBack(rules, request)) return block ?? group;
  if (rules.problem !== undefined) return unreadable(rules.problem);
  const own = rules.policies.filter((policy) => selects(policy, object));
  const binding = own.filter((policy) => !isOverridden(rules, policy, request));
  const first = (policies: Policy[], rule: (policy: Policy) => Hold | undefined) =>
    policies.map(rule).find(Boolean);
  return (
    first(own, invalid) ??
    first(binding, (policy) => frozen(policy, now)) ??
    first(binding, (policy) => closed(policy, now)) ??
    first(
      own.filter((policy) => binding.includes(policy) || !policy.spec?.overrides?.skipApprovals),
      (policy) => unapproved(rules, policy, request),
    ) ??
    group ??
    first(capsOn(rules, { object, edition }), (cap) => queued(rules, cap, object))
  );
}

/** When time alone may next change the answer. */
export const nextRuling = ({ policies }: Rulebook, now: Date): Date | undefined =>
  earliest(
    ...policies.flatMap(({ spec: { freeze, windows = [] } = {} }) => [
      ...[freeze?.from, freeze?.until].flatMap((time) =>
        time && new Date(time) > now ? new Date(time) : [],
      ),
      ...windows.map((window) => nextChange(window, now)),
    ]),
  );

type Applicant = Pick<StepRequest, 'object' | 'edition'>;

const historyOf = ({ releases }: Rules, { metadata }: KubeObject): History =>
  releases.get(metadata.uid)?.history ?? { versions: [] };

/** To the stable version, or to the one that was stable before it. No policy holds that. */
export function isGoingBack(rules: Rules, { object, edition }: Applicant): boolean {
  const { stable, previous } = historyOf(rules, object);
  return edition.content === stable || edition.content === previous;
}

const signed = (rules: Rules, all: Signature[], { object, edition }: Applicant): Signature[] =>
  signaturesFor(all, object, edition.id, historyOf(rules, object));

function isOverridden(rules: Rules, { spec }: Policy, applicant: Applicant): boolean {
  const groups = spec?.overrides?.groups;
  return signed(rules, rules.overrides, applicant).some((override) => !groups || isIn(override, groups));
}

/** The caps that a release must get past, in order. Those on any of its team count. */
export function capsOn(rules: Rules, applicant: Applicant): Policy[] {
  const { object } = applicant;
  const team = [object, ...(rules.releases.get(object.metadata.uid)?.team?.others ?? [])];
  return rules.policies.filter(
    (policy) =>
      policy.spec?.maxConcurrent &&
      team.some((member) => selects(policy, member)) &&
      !isGoingBack(rules, applicant) &&
      !isOverridden(rules, policy, applicant),
  );
}

const unreadable = (problem: string): Hold => ({
  kind: 'PolicyUnreadable',
  source: 'the API server',
  message: `held, since its policies cannot be read: ${problem.slice(0, 300)}`,
  liftedBy: 'an answer from the API server, which is asked again',
});

const invalid = ({ title, problem }: Policy): Hold | undefined =>
  problem === undefined
    ? undefined
    : {
        kind: 'InvalidPolicy',
        source: title,
        message: `held by ${title}, which is invalid: ${problem.slice(0, 300)}`,
        liftedBy: 'whoever may mend or delete the policy',
      };

/** Who can lift a Hold that an Override gets past. */
function orOverride({ spec }: Policy, otherwise: string): string {
  const groups = spec?.overrides?.groups;
  if (groups?.length === 0) return otherwise;
  return `${otherwise}, or an override${groups ? ` from ${groups.join(' or ')}` : ''}`;
}

function frozen(policy: Policy, now: Date): Hold | undefined {
  const { title, spec } = policy;
  const { from, until, reason } = spec?.freeze ?? {};
  if (!spec?.freeze || (from && now < new Date(from)) || (until && now >= new Date(until))) return undefined;
  return {
    kind: 'Frozen',
    source: title,
    message: `frozen by ${title}${until ? ` until ${until}` : ''}${reason ? `: ${quote(reason)}` : ''}`,
    liftedBy: orOverride(policy, until ? 'the end of the freeze' : 'whoever may edit the policy'),
    until,
  };
}

function closed(policy: Policy, now: Date): Hold | undefined {
  const { title, spec } = policy;
  const opening = spec?.windows && nextOpening(spec.windows, now);
  if (!opening || opening <= now) return undefined;
  const until = timestamp(opening);
  return {
    kind: 'OutsideWindow',
    source: title,
    message: `outside the windows of ${title} until ${until}`,
    liftedBy: orOverride(policy, 'the next window'),
    until,
  };
}

function unapproved(rules: Rules, { title, spec }: Policy, request: StepRequest): Hold | undefined {
  const approvals = signed(rules, rules.approvals, request);
  for (const { count, groups, beyondPercent = 0 } of spec?.approvals ?? []) {
    const people = new Set(approvals.filter((each) => isIn(each, groups)).map((each) => each.spec.by.name));
    const missing = count - people.size;
    if (request.share <= beyondPercent || missing <= 0) continue;
    const who = `${missing} ${people.size > 0 ? 'more ' : ''}${missing === 1 ? 'person' : 'people'} in ${groups.join(' or ')}`;
    const doubt = rules.hasUnchecked ? '. Approvals that admission has not checked do not count' : '';
    return {
      kind: 'AwaitingApproval',
      source: title,
      message: `waiting for ${who} to approve going past ${beyondPercent}%, as ${title} demands${doubt}`,
      liftedBy: who,
    };
  }
  return undefined;
}

function queued({ releases }: Rules, cap: Policy, { metadata: { uid } }: KubeObject): Hold | undefined {
  if (isAdmitted(cap, { uid, team: releases.get(uid)?.team?.name })) return undefined;
  return {
    kind: 'Queued',
    source: cap.title,
    message: `queued by ${cap.title}, which lets ${cap.spec?.maxConcurrent} run at once`,
    liftedBy: orOverride(cap, 'the end of an earlier release'),
  };
}

/** For a plan's `waitingFor`. */
export const waitFor = ({ message }: Hold): string => `an end to this: it is ${message}`;
