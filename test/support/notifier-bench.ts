import { postFor } from '../../lambdas/notifier/post.ts';
import { deliverMail } from '../../lambdas/notifier/round.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { factsIn } from '../../shared/notify/bulletin.ts';
import { parseSetup } from '../../shared/notify/setup.ts';
import { setupData, subscribing } from './notifications.ts';
import { canaryRollout } from './rollouts.ts';

/** A row of the table, in memory. */
export function notesInMemory() {
  const row = new Map<string, any>();
  return {
    row,
    read: async () => structuredClone(row),
    async write(changes: ReadonlyMap<string, any>) {
      for (const [name, note] of changes) {
        if (note === undefined) row.delete(name);
        else row.set(name, JSON.parse(JSON.stringify(note)));
      }
    },
  };
}

/** The notifier's work for one Rollout, with real connections and a clock that a test moves. */
export function notifierBench(keys: Record<string, unknown>, wanted: Record<string, string>, more: any = {}) {
  const object: any = canaryRollout('web', { image: 'web:v2' });
  Object.assign(object.metadata, {
    namespace: 'shop',
    uid: 'u1',
    labels: { team: 'a' },
    annotations: subscribing(wanted),
  });
  const settings: any = { cluster: { signIn: 'kubeconfig' }, ...more.settings };
  const setups = [
    parseSetup('argo-rollouts', setupData(keys)),
    ...(more.own ? [parseSetup('shop', setupData(more.own))] : []),
  ];
  const rows = new Map<string, ReturnType<typeof notesInMemory>>();
  const notes = (id: string) => rows.get(id) ?? rows.set(id, notesInMemory()).get(id)!;
  let [memory, count]: any[] = [undefined, 0];

  const bench = {
    object,
    now: Date.parse('2030-01-01T12:00:00Z'),
    mailbox: notes('mail'),
    problems: [] as string[],
    lost: 0,
    /** Puts a bulletin in the mailbox. With no reason, it tells how the Rollout stands. */
    async post({ reason, message = 'why', summary, changeCause, ...rest }: any = {}) {
      const versions = [{ version: '2-abc', images: ['web:v2'], changeCause, transitions: [] }];
      const release = factsIn({
        kind: argoKinds.rollout,
        object,
        versions,
        summary: { state: 'moving', phase: 'Progressing', next: [], ...summary },
      });
      const event = reason && { type: 'Normal', reason, message };
      const bulletin = { id: `b${++count}`, at: bench.now++, release, object, event, ...rest };
      await bench.mailbox.write(new Map([[bulletin.id, bulletin]]));
    },
    /** Gives the seconds until it asks to be woken. */
    async run() {
      const kube: any = { get: async () => undefined };
      const at = await deliverMail({
        mailbox: bench.mailbox,
        recall: async () => structuredClone(memory),
        remember: async (value) => void (memory = JSON.parse(JSON.stringify(value))),
        setups: async () => setups,
        secretsOf: async ({ namespace }) => (namespace === 'shop' ? {} : (more.secrets ?? {})),
        storyOf: async (bulletin: any) => bulletin,
        postFor: (from, service) => ({
          ...postFor({ kube, settings, signal: new AbortController().signal, notes }, from, service),
          now: () => new Date(bench.now),
        }),
        onSent() {},
        onRetry() {},
        onProblem(_, problem, isLost) {
          bench.problems.push(problem);
          bench.lost += Number(isLost);
        },
        settings,
        until: Infinity,
        now: () => bench.now,
      });
      return at && (at - bench.now) / 1000;
    },
    async tell(news?: object) {
      await bench.post(news);
      return bench.run();
    },
  };
  return bench;
}
