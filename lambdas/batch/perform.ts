import { z } from 'zod';
import type { Webhook } from '../../shared/api/kusionstack/fields.ts';
import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import { send } from '../../shared/http/client.ts';
import type { Ports } from '../../shared/plan/controller.ts';

const DEFAULT_TIMEOUT_SECONDS = 10;
const MAX_REPLY_BYTES = 2 ** 20;

export interface HookCall {
  client: NonNullable<Webhook['clientConfig']>;
  review: object;
}

const text = z.string().optional();
const replySchema = z.object({ status: z.object({ code: text, reason: text, message: text }).nullish() });

/** Calls a step hook. It throws when no whole reply comes. */
export async function perform({ client, review }: HookCall, ports: Ports): Promise<HookOutcome> {
  const request = {
    url: client.url ?? '',
    method: 'POST',
    headers: { 'content-type': 'application/json', 'user-agent': 'kusionstack-rollout-http-prober' },
    body: JSON.stringify(review),
    timeoutMs: (client.timeoutSeconds || DEFAULT_TIMEOUT_SECONDS) * 1000,
    maxBytes: MAX_REPLY_BYTES,
    ca: client.caBundle ? Buffer.from(client.caBundle, 'base64').toString() : undefined,
  };
  const { status, body } = await send(request, ports);
  // The body is never quoted: the status is readable by people who could not have made this request.
  if (status !== 200 && status !== 201) {
    return { code: 'Error', reason: 'HTTPResponseError', message: `The hook answered with HTTP ${status}` };
  }
  try {
    return replySchema.parse(JSON.parse(new TextDecoder().decode(body))).status ?? {};
  } catch {
    const message = 'The reply is not JSON of the form {"status":{"code":"OK"}}';
    return { code: 'Error', reason: 'InternalError', message };
  }
}
