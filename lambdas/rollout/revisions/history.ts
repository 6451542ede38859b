import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { remove } from '../../../shared/plan/writes.ts';
import type { Update } from '../update.ts';

/** Deletes the oldest revisions beyond the history limit, once they are empty. */
export const pruneHistory = ({ rollout, others }: Update): Write[] =>
  others
    .slice(rollout.spec.revisionHistoryLimit ?? 10)
    .filter(({ occupied, settled }) => occupied === 0 && settled)
    .flatMap(({ replicaSet, revision }) =>
      remove(kinds.replicaSet, replicaSet, { reason: `revision ${revision} is past the history limit` }),
    );
