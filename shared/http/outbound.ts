// One of the construct's props. It imports nothing, so that it compiles under any CDK app's tsconfig.

/** Where metric providers may connect. */
export interface Outbound {
  /** Each is `host` or `*.suffix`, with an optional `:port`. Absent means anywhere. */
  allow?: string[];
  /** From an origin that templates name to the URL to use in its place. */
  overrides?: Record<string, string>;
  /** For Prometheus metrics that give no address. */
  prometheusAddress?: string;
}
