import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { RunnerEvents } from './events.ts';
import { localAws } from './local-aws.ts';
import { type LoopbackServer, serveOnLoopback } from './loopback-server.ts';

const putEventsSchema = z.object({
  Entries: z
    .array(z.object({ Source: z.string(), DetailType: z.string(), Detail: z.string(), Time: z.number() }))
    .min(1)
    .max(10),
});

/** EventBridge's PutEvents. It has no rules: each entry is emitted as a rule's target would get it. */
export const startEventBus = (events: RunnerEvents): Promise<LoopbackServer> =>
  serveOnLoopback((_request, body, response) => {
    const { Entries } = putEventsSchema.parse(JSON.parse(body.toString()));
    const accepted = Entries.map(({ Source, DetailType, Detail, Time }) => {
      const id = randomUUID();
      events.emit('published', {
        id,
        source: Source,
        'detail-type': DetailType,
        account: localAws.accountId,
        region: localAws.region,
        time: new Date(Time * 1000).toISOString(),
        detail: JSON.parse(Detail) as unknown,
      });
      return { EventId: id };
    });
    response.writeHead(200, { 'content-type': 'application/x-amz-json-1.1' });
    response.end(JSON.stringify({ FailedEntryCount: 0, Entries: accepted }));
  });
