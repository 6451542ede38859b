import { heartbeatOf } from '../install/heartbeat.ts';
import type { Kube } from '../kube/api.ts';
import { kinds } from '../kube/kinds.ts';
import { METRICS } from './metrics.ts';
import { publishedSettings, SETTINGS_ANNOTATION } from '../install/published-settings.ts';
import { describeError } from './report.ts';
import type { Settings } from '../plan/settings.ts';
import type { Telemetry } from './telemetry.ts';

export interface Beat {
  settings: Settings;
  /** The function that renews it. */
  holder: string;
  /** After this long with no renewal, something is wrong. */
  validSeconds: number;
}

/** Creates or renews the heartbeat Lease. A failure is reported and goes no further. */
export async function renewHeartbeat(
  kube: Pick<Kube, 'apply'>,
  telemetry: Telemetry,
  { settings, holder, validSeconds }: Beat,
): Promise<void> {
  try {
    await kube.apply(kinds.lease, {
      metadata: {
        ...heartbeatOf(settings.scope),
        labels: { 'app.kubernetes.io/managed-by': 'towpath' },
        annotations: {
          [SETTINGS_ANNOTATION]: JSON.stringify(publishedSettings(settings, process.env.AWS_REGION)),
        },
      },
      spec: {
        holderIdentity: holder,
        leaseDurationSeconds: validSeconds,
        // The API server accepts only microseconds here.
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    });
  } catch (error) {
    telemetry.record(METRICS.errors);
    telemetry.logger.warn('cannot renew the heartbeat', describeError(error));
  }
}
