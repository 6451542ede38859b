import { z } from 'zod';
import { goJson } from '../../api/go-json.ts';
import { endpoint } from '../../http/message.ts';
import type { Value } from '../expr/index.ts';
import { type ConfigOf, needs, type Provider, windowStart } from './provider.ts';
import { graphQlData, jsonPost, noData, queryError } from './replies.ts';

const SERVER = 'SkyWalking';
const TIMEOUT_MS = 30_000;

/** `yyyy-MM-dd HHmm` in UTC, the form that goes with a step of MINUTE. */
const minuteOf = (time: Date): string => time.toISOString().slice(0, 16).replace('T', ' ').replace(':', '');

/** `execExpression` reports a failure inside its own result, beside an empty list. */
const failedExpression = z.object({ error: z.string() });

const leavesOf = (value: Value): Value[] =>
  typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [value];

export const skywalking: Provider<ConfigOf<'skywalking'>> = {
  problem: needs('address', 'query'),

  async measure({ address = '', query, interval }, { send, now }) {
    const duration = { start: minuteOf(windowStart(now, interval)), end: minuteOf(now), step: 'MINUTE' };
    const request = jsonPost({ query, variables: { duration } });
    const reply = await send({ url: endpoint(address, '/graphql'), ...request, timeoutMs: TIMEOUT_MS });
    const result = graphQlData(SERVER, reply, z.record(z.string(), z.json()).nullish());
    if (!result) throw noData(SERVER);
    for (const field of Object.values(result)) {
      const error = failedExpression.safeParse(field).data?.error;
      if (error) throw queryError(SERVER, error);
    }
    return { kind: 'result', result, points: leavesOf(result), value: goJson(result) };
  },
};
