import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../shared/api/numaplane/status.ts';
import type { Config } from './config.ts';
import type { Draft } from './draft.ts';
import type { Risk } from './risk.ts';

export type UpgradeStrategy = typeof PROGRESSIVE | typeof PAUSE_AND_DRAIN | 'Direct';

export interface ChildChange {
  risk: Risk;
  /** Whether making it in place, or by recreation, empties a buffer. */
  destroys: boolean;
}

/** An upgrade that is under way ends by the strategy that it began with. */
export function strategyFor(
  { family, saved }: Draft,
  { risk, destroys }: ChildChange,
  { strategy, acceptsLoss }: Config,
): UpgradeStrategy {
  if (family.trial || saved.upgradeInProgress === PROGRESSIVE) return PROGRESSIVE;
  if (saved.upgradeInProgress === PAUSE_AND_DRAIN) return PAUSE_AND_DRAIN;
  const canLoseData = destroys || risk === 'recreate' || risk === 'dataLoss';
  if (strategy === 'progressive' && (canLoseData || risk === 'progressive')) return PROGRESSIVE;
  const needsPause = strategy === 'pause-and-drain' ? canLoseData : destroys && !acceptsLoss;
  return needsPause ? PAUSE_AND_DRAIN : 'Direct';
}
