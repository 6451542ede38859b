import http from 'node:http';
import https from 'node:https';
import { safeToFreeze } from './keep-alive.ts';

/** For each AWS client. Left to itself, the SDK would wait on a hung call until the invocation is killed. */
export const clientConfig = (requestTimeout = 4000) => ({
  maxAttempts: 3,
  requestHandler: {
    connectionTimeout: 2000,
    requestTimeout,
    throwOnRequestTimeout: true,
    httpAgent: safeToFreeze(new http.Agent({ keepAlive: true })),
    httpsAgent: safeToFreeze(new https.Agent({ keepAlive: true })),
  },
});

/** Set on a function that reads load balancers or CloudWatch in another account: the role to do it as. */
export const READER_ROLE_VARIABLE = 'TOWPATH_READER_ROLE';
