import type { LoadAnswer } from '../../infra/local/traefik/load.ts';

const WINDOW = 100;
const PERCENT_STEP = 10;

/** Counts answers. A version's error is its own, and a request that no pod answered is lost. */
export class Tally {
  readonly versions = new Map<string, { answered: number; errors: number }>();
  sent = 0;
  lost = 0;
  /** Such as `v1 80%, v2 20%`: the latest rounded shares that held for two windows in a row. */
  steadyShares = '';
  #window: string[] = [];
  #lastShares = '';

  count({ status, version }: Pick<LoadAnswer, 'status' | 'version'>): void {
    this.sent++;
    if (version === undefined) {
      this.lost++;
      return;
    }
    const { answered = 0, errors = 0 } = this.versions.get(version) ?? {};
    this.versions.set(version, { answered: answered + 1, errors: errors + (status === 200 ? 0 : 1) });
    if (this.#window.push(version) === WINDOW) this.#closeWindow();
  }

  #closeWindow(): void {
    const answers = this.#window.splice(0);
    const shares = [...new Set(answers)]
      .sort()
      .map((version) => {
        const percent = (100 * answers.filter((each) => each === version).length) / WINDOW;
        return `${version} ${Math.round(percent / PERCENT_STEP) * PERCENT_STEP}%`;
      })
      .join(', ');
    if (shares === this.#lastShares) this.steadyShares = shares;
    this.#lastShares = shares;
  }
}
