import type { Kube } from '../../../shared/kube/api.ts';
import { ConnectionError } from '../../../shared/kube/errors.ts';
import type { Ref } from '../../../shared/kube/object.ts';
import { apiServer } from './api-server.ts';
import type { Clock } from './clock.ts';
import { type Change, Store } from './store.ts';
import { Workloads, type WorkloadTiming } from './workloads.ts';

export const UNREACHABLE = 'The member cannot be reached';

/** A member cluster. While it is down its pods carry on, requests fail, and its changes wait for the watch. */
export class Member {
  readonly store: Store;
  readonly workloads: Workloads;
  readonly kube: Kube;
  #unheard: Change[] | undefined;
  readonly #onChange: (change: Change) => void;

  constructor(
    clock: Clock,
    timing: WorkloadTiming,
    { onWrite, onChange }: { onWrite: (target: Ref) => void; onChange: (change: Change) => void },
  ) {
    this.store = new Store(clock);
    this.workloads = new Workloads(this.store, clock, timing);
    this.#onChange = onChange;
    this.store.listeners.push((change) => (this.#unheard ? this.#unheard.push(change) : onChange(change)));

    const server = apiServer(this.store, this.workloads, (target) => {
      onWrite(target);
      // A race may have taken it down just ahead of this write.
      this.#demandUp();
    });
    this.kube = new Proxy(server, {
      get: (target: any, name) =>
        target[name] &&
        (async (...args: unknown[]) => {
          this.#demandUp();
          return target[name](...args);
        }),
    });
  }

  get isDown(): boolean {
    return this.#unheard !== undefined;
  }

  set isDown(down: boolean) {
    const unheard = this.#unheard ?? [];
    this.#unheard = down ? unheard : undefined;
    if (!down) unheard.forEach(this.#onChange);
  }

  #demandUp(): void {
    if (this.isDown) throw new ConnectionError(UNREACHABLE);
  }
}
