import { setTimeout as sleep } from 'node:timers/promises';
import { ask, type Load, startLoad, type LoadTarget } from '../../infra/local/traefik/load.ts';
import { Tally } from './tally.ts';

const REQUESTS_PER_SECOND = 100;
const WAIT_SECONDS = 60;

/** Sends the shop requests through Traefik, and counts the answers. */
export class Customers {
  readonly tally = new Tally();
  readonly #target: LoadTarget;
  #load?: Load;

  constructor(url: string) {
    this.#target = { url, host: 'shop.example' };
  }

  /** Waits for the first answer from a pod. Every request after that counts. */
  async start(signal: AbortSignal): Promise<void> {
    const deadline = Date.now() + WAIT_SECONDS * 1000;
    while (!(await ask(this.#target)).version) {
      if (Date.now() > deadline) throw new Error(`Traefik did not reach a pod within ${WAIT_SECONDS} s`);
      await sleep(100, undefined, { signal });
    }
    this.#load = startLoad(this.#target, REQUESTS_PER_SECOND, (answer) => this.tally.count(answer));
  }

  async stop(): Promise<void> {
    await this.#load?.stop();
  }
}
