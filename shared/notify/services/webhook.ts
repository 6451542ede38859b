import { z } from 'zod';
import { basicAuth, parseUrl } from '../../http/message.ts';
import { caseless } from '../documents.ts';
import { accepted, messageIn, messenger, optionalText, read, text, Undeliverable } from './service.ts';

const partSchema = caseless({
  method: z
    .string()
    .regex(/^[a-z]+$/i)
    .default('GET'),
  path: optionalText,
  body: optionalText,
});

export const webhook = messenger({
  options: caseless({
    url: text,
    headers: z.array(caseless({ name: text, value: text })).default([]),
    basicAuth: caseless({ username: text, password: text }).optional(),
    insecureSkipVerify: z.boolean().optional(),
  }),
  address: ({ url }) => url,

  compose(letter): { id: string; method: string; path?: string; body?: string; type?: string } {
    const { id, trigger, story, part } = letter;
    const message = messageIn(letter);
    if (letter.isPlain) {
      const { next: _, ...release } = story.release;
      const body = JSON.stringify({ id, trigger, text: message, reason: story.event?.reason, release });
      return { id, method: 'POST', body, type: 'application/json' };
    }
    return part === undefined ? { id, method: 'GET', body: message } : { id, ...read(partSchema, part) };
  },

  async deliver({ id, method, path, body, type }, options, post) {
    const base = options.url.trim();
    const under = `${base.replace(/\/+$/, '')}/`;
    const url = parseUrl(path ? under + path.replace(/^\/+/, '') : base);
    if (path && !url.pathname.startsWith(parseUrl(under).pathname))
      throw new Undeliverable("the template's path leads out of the service's url");
    const headers = {
      'towpath-notification-id': id,
      ...(type && { 'content-type': type }),
      ...Object.fromEntries(options.headers.map(({ name, value }) => [name, value])),
      ...(options.basicAuth && {
        authorization: basicAuth(options.basicAuth.username, options.basicAuth.password),
      }),
    };
    accepted(
      await post.send({ url, method, headers, body, insecure: options.insecureSkipVerify }),
      post.now(),
    );
  },
});
