export const LONGEST_ABORT_SECONDS = 90;

/** Times each abort, from the command until the stable version has all the pods and all the traffic. */
export class Aborts {
  readonly #faults: number[] = [];
  readonly #spans: { from: number; to: number }[] = [];

  /** Call for as long as a fault goes on, or at least when it ends. */
  faulted(at = Date.now()): void {
    this.#faults.push(at);
  }

  took(from: number, to = Date.now()): void {
    this.#spans.push({ from, to });
  }

  /** `afterAFault` is the longest that one went on with no new fault anywhere. */
  get report() {
    const lulls = this.#spans.flatMap(({ from, to }) => {
      const times = [from, ...this.#faults.filter((at) => at > from && at < to), to];
      return times.slice(1).map((at, index) => at - times[index]!);
    });
    const seconds = (all: number[]) => Math.ceil(Math.max(0, ...all) / 1000);
    return {
      timed: this.#spans.length,
      slowestSeconds: seconds(this.#spans.map(({ from, to }) => to - from)),
      afterAFaultSeconds: seconds(lulls),
    };
  }
}
