export interface EksSettings {
  signIn: 'eks';
  name: string;
  endpoint?: { url: string; ca: string };
}

/** Which cluster, and how to sign in to it. */
export type ClusterSettings = EksSettings | { signIn: 'kubeconfig'; path: string; context?: string };
