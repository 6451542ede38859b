import { configFor } from '../support/jest-config.js';

if (!process.env.TOWPATH_CORPUS) {
  console.error('Set TOWPATH_CORPUS to a folder that holds argo-rollouts/crds and argo-rollouts/examples.');
  process.exit(1);
}

export default configFor('corpus/**/*.test.ts');
