import { z } from 'zod';
import { goJson } from '../../api/go-json.ts';
import { endpoint } from '../../http/message.ts';
import { type ConfigOf, needs, type Provider, windowStart } from './provider.ts';
import { graphQlData, jsonPost, noData } from './replies.ts';

const SERVER = 'SkyWalking';
const TIMEOUT_MS = 30_000;

/** `yyyy-MM-dd HHmm` in UTC, the form that goes with a step of MINUTE. */
const minuteOf = (time: Date): string => time.toISOString().slice(0, 16).replace('T', ' ').replace(':', '');

export const skywalking: Provider<ConfigOf<'skywalking'>> = {
  problem: needs('address', 'query'),

  async measure({ address = '', query, interval }, { send, now }) {
    const duration = { start: minuteOf(windowStart(now, interval)), end: minuteOf(now), step: 'MINUTE' };
    const request = jsonPost({ query, variables: { duration } });
    const reply = await send({ url: endpoint(address, '/graphql'), ...request, timeoutMs: TIMEOUT_MS });
    const result = graphQlData(SERVER, reply, z.record(z.string(), z.json()).nullish());
    if (!result) throw noData(SERVER);
    return { kind: 'result', result, value: goJson(result) };
  },
};
