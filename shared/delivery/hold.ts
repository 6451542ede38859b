/** Why a release may not go on. Blocks, policies, approvals and groups all give one. */
export interface Hold {
  kind: 'Blocked';
  /** The object that it comes from, as in `RolloutBlock shop/sale`. */
  source: string;
  /** Reads after "The update is". */
  message: string;
}
