/** For every AWS client. Left to itself, the SDK would wait on a hung call until the invocation is killed. */
export const clientConfig = {
  maxAttempts: 3,
  requestHandler: { connectionTimeout: 2000, requestTimeout: 4000, throwOnRequestTimeout: true },
};
