/** For every AWS client. Left to itself, the SDK would wait on a hung call until the invocation is killed. */
export const clientConfig = {
  maxAttempts: 3,
  requestHandler: { connectionTimeout: 2000, requestTimeout: 4000, throwOnRequestTimeout: true },
};

/** Set on a function that reads load balancers or CloudWatch in another account: the role to do it as. */
export const READER_ROLE_VARIABLE = 'TOWPATH_READER_ROLE';
