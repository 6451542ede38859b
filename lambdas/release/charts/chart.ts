/** As in a Release's environment. */
export interface Chart {
  name: string;
  /** A version or a range. */
  version: string;
  repoUrl: string;
}

export type ChartReason =
  | 'BrokenChartSpec'
  | 'ChartFetchFailure'
  | 'ChartRepoInternal'
  | 'ChartVersionResolutionFailed'
  | 'NoCachedChartRepoIndex';

/** `isPassing` means that the same request may succeed later, so it should be tried again. */
export type ChartResult<T> =
  { ok: true; value: T } | { ok: false; reason: ChartReason; message: string; isPassing: boolean };

/** A fault for the user to read. Every reason but `BrokenChartSpec` may pass. */
export class ChartError extends Error {
  override readonly name = 'ChartError';
  readonly reason: ChartReason;

  constructor(reason: ChartReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** One chart in an index repository or a registry. */
export interface ChartSource {
  /** At least those that may fit `wanted`. `staleBecause` is why an earlier list had to be used. */
  list(wanted: string): Promise<{ versions: string[]; staleBecause?: string }>;
  /** Checked against its digest. `version` is exact. */
  download(version: string): Promise<Buffer>;
}
