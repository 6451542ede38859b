import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import { clusterPolicySchema, policySchema, type StoredPolicy } from '../../shared/api/towpath/policy.ts';
import { parsePolicy } from '../../shared/delivery/policies.ts';
import type { Api } from './api.ts';

/** Towpath's own kinds. No command acts on one, and `check` reads the policies. */
export const towpath: Api = {
  name: 'Towpath',
  subjects: [],
  controllers: {},
  supporting: [
    { kind: towpathKinds.policy, schema: policySchema },
    { kind: towpathKinds.clusterPolicy, schema: clusterPolicySchema },
  ],
  unserved: [],
  // An unknown field is only a warning in other kinds.
  review(kind, object) {
    const { problem } = parsePolicy(kind, object as StoredPolicy);
    return Promise.resolve(
      problem
        ? [{ level: 'problem', message: `It holds all that it selects, since it is invalid: ${problem}` }]
        : [],
    );
  },
};
