import { startSandbox } from '../infra/local/sandbox.ts';
import { serve, type ServeOptions } from './serve.ts';

export interface UpOptions extends ServeOptions {
  members?: string[];
  traefik?: boolean;
}

export const up = (options: UpOptions): Promise<void> =>
  serve(options, async (shared) => {
    const sandbox = await startSandbox({
      ...shared,
      members: options.members,
      traefik: options.traefik ? {} : undefined,
    });
    console.log(`kubeconfig: ${sandbox.kubeconfig}`);
    for (const [name, { kubeconfig }] of Object.entries(sandbox.members))
      console.log(`member ${name}: ${kubeconfig}`);
    if (sandbox.traefik) console.log(`traefik: ${sandbox.traefik.url}`);
    return sandbox;
  });
