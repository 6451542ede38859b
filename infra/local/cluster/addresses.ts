// Kubernetes refuses loopback addresses as endpoints, so pods and Services get made-up ones. They come from
// 198.18.0.0/15, which is reserved for benchmarks, and nothing ever dials them: see tunnel.ts and pod-network.ts.

export const SERVICE_RANGE = '198.19.0.0/16';
export const NODE_ADDRESS = '198.18.0.1';

/** The address of the nth pod. After about 65,000 pods, addresses come round again. */
export const podAddress = (n: number): string => `198.18.${1 + (Math.floor(n / 254) % 255)}.${1 + (n % 254)}`;
