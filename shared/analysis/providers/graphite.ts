import { z } from 'zod';
import { endpoint } from '../../http/message.ts';
import { parseFloat64 } from './numbers.ts';
import { type ConfigOf, needs, type Provider } from './provider.ts';
import { noData, parseReply } from './replies.ts';

const SERVER = 'Graphite';

const sample = z.union([z.number(), z.null(), z.string().transform(parseFloat64)]);
const rendered = z.array(z.object({ datapoints: z.array(z.tuple([sample, z.unknown()])) }));

export const graphite: Provider<ConfigOf<'graphite'>> = {
  problem: needs('address', 'query'),

  async measure({ address = '', query = '' }, { send }) {
    // The query is the render API's own query string, such as `target=…&from=-5min`, laid out freely.
    const parameters = new URLSearchParams(query.replace(/\s+/g, ''));
    parameters.set('format', 'json');
    const [series] = parseReply(
      SERVER,
      await send({ url: endpoint(address, '/render', parameters) }),
      rendered,
    );
    if (!series?.datapoints.length) throw noData(SERVER);
    const result = series.datapoints.flatMap(([value]) => value ?? []);
    return { kind: 'result', result, value: `[${result.map((each) => each.toFixed(6)).join(',')}]` };
  },
};
