import { startSandbox } from '../infra/local/sandbox.ts';
import { serve, type ServeOptions } from './serve.ts';

export const up = (options: ServeOptions): Promise<void> =>
  serve(options, async (shared) => {
    const sandbox = await startSandbox(shared);
    console.log(`kubeconfig: ${sandbox.kubeconfig}`);
    return sandbox;
  });
