import type { Summary } from '../../shared/delivery/summary.ts';
import { refId } from '../../shared/kube/object-set.ts';
import { type KubeObject, refTo } from '../../shared/kube/object.ts';
import type { Inspection, Target } from '../apis/api.ts';
import { ageOf } from '../apis/parts.ts';
import { fields, hanging, table, tree } from '../terminal/layout.ts';
import { count, type Line, toned } from '../terminal/text.ts';
import { commandFor, identityOf, OUTCOMES, phaseOf, standingOf, warnIfUnattended } from './describe.ts';
import { EXIT, type ExitCode } from './exit.ts';
import { find, findAll, isPart, reread, titleOf } from './find.ts';
import { holdFields, withWholeHold } from './holds.ts';
import { onChange, poll } from './poll.ts';
import { type Session, viewOf } from './session.ts';

/** A table reads every object of every kind. */
const TABLE_EVERY_MS = 3000;
const WORST_FIRST: Summary['state'][] = ['failed', 'held', 'moving', 'done'];

interface StatusOptions {
  allNamespaces?: boolean;
  all?: boolean;
  watch?: boolean;
  wait?: boolean;
  keepWaiting?: boolean;
  timeout?: number;
  output?: 'json';
}

/** One look at the cluster. */
interface Frame {
  json: unknown;
  lines: Line[];
  /** Absent for a table. */
  summary?: Summary;
}

export async function status(session: Session, words: string[], options: StatusOptions): Promise<ExitCode> {
  const { screen } = session;
  const { watch, wait, output } = options;
  if (wait && words.length === 0) throw new Error('--wait needs the name of a release.');
  if (options.timeout && !watch && !wait) throw new Error('--timeout goes with --wait or --watch.');

  const target = words.length > 0 ? await find(session, words, options) : undefined;
  if (target) await warnIfUnattended(session, target);
  const look = async () =>
    target ? treeFrame(session, await reread(session, target)) : tableFrame(session, options);
  if (watch || wait) return follow(session, look, options, target);

  const { json, lines } = await look();
  if (output) screen.json(json);
  else screen.print(lines);
  return EXIT.ok;
}

async function follow(session: Session, look: () => Promise<Frame>, options: StatusOptions, target?: Target) {
  const { screen } = session;
  const { watch, wait, keepWaiting, timeout, output } = options;
  const panel = watch && !output ? await screen.panel() : undefined;
  const printJson = onChange((text) => screen.json(JSON.parse(text), { compact: true }));
  const printLine = onChange((text) => screen.progress(session.now(), text));
  let last: Line[] = [];
  const onFault =
    panel &&
    ((message: string) => panel.show([...hanging([], toned('bad', message), screen.width), ...last]));

  const everyMs = target ? undefined : TABLE_EVERY_MS;
  return poll(session, { timeout, everyMs, onFault }, async () => {
    const { json, lines, summary } = await look();
    last = lines;
    if (panel) panel.show(lines);
    else if (output) printJson(JSON.stringify(json));
    else if (summary) printLine(standingOf(summary));

    if (screen.isUnread && !wait) return EXIT.ok;
    if (!target || !summary) return { waitingFor: 'an interruption' };
    const isOver = wait && !(keepWaiting && summary.state === 'held');
    return (
      (isOver ? OUTCOMES[summary.state] : undefined) ?? {
        waitingFor: `${titleOf(target)} (${standingOf(summary)})`,
      }
    );
  }).finally(() => panel?.close());
}

async function treeFrame(session: Session, target: Target): Promise<Frame> {
  const found = await target.subject.inspect(target.object, viewOf(session));
  const summary = await withWholeHold(session, target, found.summary);
  const inspection = { ...found, summary };
  const json = { ...rowJson(session, target, summary), tree: inspection.tree };
  return { json, summary, lines: treeLines(session, target, inspection) };
}

function treeLines(session: Session, target: Target, { summary, tree: nodes }: Inspection): Line[] {
  const { width } = session.screen;
  const [next] = summary.state === 'moving' ? [] : summary.next;
  const head = fields(
    [
      ['Name', toned('strong', titleOf(target))],
      ['Namespace', target.object.metadata.namespace],
      ['Status', phaseOf(summary)],
      ['Message', summary.message],
      ...holdFields(summary, session.now()),
      ['Step', summary.step],
      ['Pods', summary.pods && `${summary.pods} available`],
    ],
    width,
  );
  const advice = next ? [[], [toned('faint', 'Next: '), commandFor(session, target, next)]] : [];
  return [...head, ...tree(nodes, width), ...advice];
}

const rowJson = (session: Session, target: Target, summary: Summary) => ({
  ...identityOf(target),
  ...summary,
  next: summary.next.map((request) => commandFor(session, target, request)),
});

async function tableFrame(session: Session, { allNamespaces, all }: StatusOptions): Promise<Frame> {
  const { width } = session.screen;
  const now = session.now();
  const { targets, forbidden } = await findAll(session, allNamespaces ? undefined : session.namespace);
  const parts = new Map<string, KubeObject[]>();
  for (const { subject, object } of targets) {
    const root = subject.rootOf?.(object);
    if (root) parts.set(refId(root), [...(parts.get(refId(root)) ?? []), object]);
  }
  const summaryOf = ({ subject, object }: Target) =>
    subject.summarize(object, parts.get(refId(refTo(subject.kind, object))) ?? []);
  const releases = targets
    .filter((target) => !isPart(target))
    .map((target) => ({ target, summary: summaryOf(target) }))
    .sort((a, b) => WORST_FIRST.indexOf(a.summary.state) - WORST_FIRST.indexOf(b.summary.state));
  const shown = releases.filter(({ summary }) => all || summary.state !== 'done');

  const rows = shown.map(({ target, summary }) => [
    (allNamespaces && target.object.metadata.namespace) || '',
    titleOf(target),
    phaseOf(summary),
    summary.step ?? '',
    summary.pods ?? '',
    ageOf(target.object, now),
    summary.message ?? '',
  ]);
  const hidden = releases.length - shown.length;
  const unread = [
    ...new Set(forbidden.map(({ subject: { kind } }) => `${kind.plural}.${kind.group}`)),
  ].sort();
  const notes = [
    shown.length === 0 &&
      `Nothing is in flight in ${allNamespaces ? 'any namespace' : `namespace ${session.namespace}`}.`,
    hidden > 0 &&
      `--all also lists the ${count(hidden, 'release')} that ${hidden === 1 ? 'is' : 'are'} done.`,
    unread.length > 0 && `You may not list ${unread.join(', ')}.`,
  ];
  return {
    json: { items: shown.map(({ target, summary }) => rowJson(session, target, summary)), forbidden: unread },
    lines: [
      ...(rows.length > 0
        ? table(['NAMESPACE', 'NAME', 'STATUS', 'STEP', 'PODS', 'AGE', 'MESSAGE'], rows, width)
        : []),
      ...notes.flatMap((note) => (note ? hanging([], toned('faint', note), width) : [])),
    ],
  };
}
