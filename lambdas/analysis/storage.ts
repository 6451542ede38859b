import type { Measurement } from '../../shared/api/argo/analysis.ts';

/** What a run's status may hold. The API server refuses an object that grows too large, verdict and all. */
export const storageLimits = {
  /** Characters in a value, a message or an entry of metadata. */
  text: 1024,
  /** Bytes of measurements, shared equally among the metrics. */
  history: 400 * 1024,
} as const;

/** Masks before it cuts, so that a cut cannot leave the start of a secret behind. */
export function clip(text: string, mask = (shown: string) => shown): string {
  const masked = mask(text.slice(0, 2 * storageLimits.text));
  if (Math.max(text.length, masked.length) <= storageLimits.text) return masked;
  return `${masked.slice(0, storageLimits.text - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export const clipAll = (entries: Record<string, string> | undefined, mask?: (text: string) => string) =>
  entries && Object.fromEntries(Object.entries(entries).map(([key, text]) => [key, clip(text, mask)]));

export function storable(measurement: Measurement, mask?: (text: string) => string): Measurement {
  const { value, message, metadata } = measurement;
  return {
    ...measurement,
    value: value && clip(value, mask),
    message: message && clip(message, mask),
    metadata: clipAll(metadata, mask),
  };
}

/** The latest measurements that fit, and always the last. */
export function retained(measurements: Measurement[], retention: number, metrics: number): Measurement[] {
  let room = storageLimits.history / metrics;
  const latest = measurements.slice(-retention);
  const overflow = latest.findLastIndex(
    (measurement) => (room -= Buffer.byteLength(JSON.stringify(measurement))) < 0,
  );
  return latest.slice(Math.min(overflow + 1, latest.length - 1));
}
