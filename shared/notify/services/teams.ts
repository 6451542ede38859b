import { z } from 'zod';
import { caseless } from '../documents.ts';
import {
  accepted,
  asJson,
  cut,
  entryFor,
  jsonText,
  messageIn,
  messenger,
  optionalText,
  read,
  text,
  Undeliverable,
} from './service.ts';

const MAX_BYTES = 28 * 1024;

const list = jsonText.pipe(z.array(z.unknown())).optional();
const partSchema = caseless({
  template: jsonText.optional(),
  title: optionalText,
  summary: optionalText,
  text: optionalText,
  themeColor: optionalText,
  facts: list,
  sections: list,
  potentialAction: list,
});

/** Workflows take this, and so do the connectors that came before them. A text run is never read as Markdown. */
const adaptiveCard = (lines: string[]) => ({
  type: 'message',
  attachments: [
    {
      contentType: 'application/vnd.microsoft.card.adaptive',
      content: {
        type: 'AdaptiveCard',
        version: '1.2',
        body: lines.map((line, index) => ({
          type: 'RichTextBlock',
          inlines: [{ type: 'TextRun', text: line, weight: index === 0 ? 'Bolder' : 'Default' }],
        })),
      },
    },
  ],
});

export const teams = messenger({
  options: caseless({ recipientUrls: z.record(z.string(), text) }),
  // A card's text is Markdown that may hold HTML.
  escape: (given) => given.replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('](', ']&#40;'),
  address: ({ recipientUrls }, recipient) => entryFor(recipientUrls, recipient, 'recipientUrls'),

  compose(letter): { recipient: string; card: unknown } {
    const { recipient, plain } = letter;
    const {
      template,
      facts,
      sections = [],
      text: body = messageIn(letter),
      ...rest
    } = read(partSchema, letter.part);
    const all = facts ? [...sections, { facts }] : sections;
    const card = letter.isPlain
      ? adaptiveCard([plain.title, ...plain.lines])
      : (template ?? {
          '@type': 'MessageCard',
          '@context': 'https://schema.org/extensions',
          ...rest,
          text: body,
          sections: all.length > 0 ? all : undefined,
        });
    if (Buffer.byteLength(JSON.stringify(card)) > MAX_BYTES)
      throw new Undeliverable('the card is over the 28 KB that Teams takes');
    return { recipient, card };
  },

  async deliver({ recipient, card }, { recipientUrls }, post) {
    const url = entryFor(recipientUrls, recipient, 'recipientUrls').trim();
    const { status, body } = accepted(await post.send({ url, ...asJson(card) }), post.now());
    // A workflow answers 202. A connector answers 200 even when it fails, and then says so in place of a 1.
    const said = body.toString().trim();
    if (status !== 200 || said === '1' || said === '') return;
    throw new (/HTTP error (429|5\d\d)/.test(said) ? Error : Undeliverable)(`Teams said: ${cut(said, 200)}`);
  },
});
