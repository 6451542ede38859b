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
    const reply = await send({ url: endpoint(address, '/render', parameters) });
    const series = parseReply(SERVER, reply, rendered).map(({ datapoints }) => datapoints);
    if (series.every(({ length }) => length === 0)) throw noData(SERVER);
    // A wildcard also matches series that have stopped.
    const [result = [], ...others] = series
      .map((points) => points.flatMap(([value]) => value ?? []))
      .filter(({ length }) => length > 0);
    const shown = [result, ...others].map((points) => `[${points.map((each) => each.toFixed(6)).join(',')}]`);
    return { kind: 'result', result, others, value: shown.join(',') };
  },
};
