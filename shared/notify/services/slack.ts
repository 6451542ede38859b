import { z } from 'zod';
import { endpoint } from '../../http/message.ts';
import { caseless } from '../documents.ts';
import {
  accepted,
  asJson,
  cut,
  jsonIn,
  jsonText,
  messageIn,
  messenger,
  optionalText,
  read,
  text,
  Undeliverable,
} from './service.ts';

const MAX_TEXT = 40_000;
/** The errors that Slack gives with status 200, and that may pass. */
const PASSING = [
  'ratelimited',
  'rate_limited',
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
];

const partSchema = caseless({
  username: optionalText,
  icon: optionalText,
  attachments: jsonText.optional(),
  blocks: jsonText.optional(),
  groupingKey: optionalText,
  notifyBroadcast: z.boolean().optional(),
  deliveryPolicy: z.enum(['Post', 'PostAndUpdate', 'Update']).catch('Post'),
});
const replySchema = z
  .object({ ok: z.boolean(), error: z.string(), channel: z.string(), ts: z.string() })
  .partial();
/** The first message of a thread. An update needs the channel's id, which only a post returns. */
const threadSchema = z.object({ channel: z.string(), ts: z.string() });

export const slack = messenger({
  options: caseless({
    token: text,
    apiURL: text.default('https://slack.com/api/'),
    username: optionalText,
    icon: optionalText,
    insecureSkipVerify: z.boolean().optional(),
    disableUnfurl: z.boolean().optional(),
  }),
  // Slack reads only these three entities, so any other `&`, as in a link's query, can stay.
  escape: (given) =>
    given
      .replace(/&(?=(amp|lt|gt);)/g, '&amp;')
      .replaceAll('<', '&lt;')
      .replaceAll('>', '&gt;'),
  address: ({ apiURL }) => apiURL,

  compose(letter, options) {
    const {
      attachments,
      blocks,
      username,
      icon = options.icon,
      ...threading
    } = read(partSchema, letter.part);
    return {
      ...threading,
      channel: letter.recipient,
      message: { text: cut(messageIn(letter), MAX_TEXT), attachments, blocks },
      looks: {
        username: username ?? options.username,
        ...(icon && { [/^:.+:$/.test(icon) ? 'icon_emoji' : 'icon_url']: icon }),
        ...(options.disableUnfurl && { unfurl_links: false, unfurl_media: false }),
      },
    };
  },

  async deliver({ channel, message, looks, groupingKey, notifyBroadcast, deliveryPolicy }, options, post) {
    async function call(method: string, body: object) {
      const request = asJson(body, { authorization: `Bearer ${options.token}` });
      const url = endpoint(options.apiURL, `/${method}`);
      const reply = accepted(
        await post.send({ url, insecure: options.insecureSkipVerify, ...request }),
        post.now(),
      );
      const {
        ok,
        error = 'a reply that is not its own',
        ...result
      } = replySchema.safeParse(jsonIn(reply)).data ?? {};
      if (ok) return result;
      throw new (PASSING.includes(error) ? Error : Undeliverable)(`Slack gave ${error}`);
    }

    const name = JSON.stringify([channel, groupingKey]);
    const thread = groupingKey ? threadSchema.safeParse(await post.recall(name)).data : undefined;
    // The update goes first, since doing it again does no harm.
    if (thread && deliveryPolicy !== 'Post') await call('chat.update', { ...thread, ...message });
    if (thread && deliveryPolicy === 'Update') return;
    const reply = thread && { thread_ts: thread.ts, reply_broadcast: notifyBroadcast };
    const posted = await call('chat.postMessage', { channel, ...message, ...looks, ...reply });
    if (groupingKey && !thread) await post.remember(name, posted);
  },
});
