import { createTransport, type NodemailerError } from 'nodemailer';
import { z } from 'zod';
import { abortable } from '../../kube/abortable.ts';
import { asHtml } from '../../template/text.ts';
import { caseless } from '../documents.ts';
import { messageIn, messenger, optionalText, read, text, Undeliverable } from './service.ts';

const TIMEOUT_MS = 10_000;
/** On any other port, the connection turns to TLS if the server offers it. */
const TLS_PORT = 465;

const partSchema = caseless({ subject: optionalText, body: optionalText });
const addresses = z.array(z.string().regex(/^[^\s@<>]+@[^\s@<>]+$/, 'is not an email address'));

export const email = messenger({
  options: caseless({
    host: text,
    port: z.coerce.number().int().min(1).max(65_535),
    from: text,
    username: optionalText,
    password: optionalText,
    insecure_skip_verify: z.boolean().optional(),
    html: z.boolean().optional(),
  }),
  escape: (given, { html }) => (html ? asHtml(given) : given),
  address: ({ host, port }) => `http://${host}:${port}`,

  compose(letter, { html }) {
    const { body = messageIn(letter) } = read(partSchema, letter.part);
    const { subject = letter.plain.title } = read(partSchema, html ? letter.unescapedPart() : letter.part);
    return {
      messageId: `<${letter.id}@towpath.dev>`,
      to: read(
        addresses,
        letter.recipient.split(',').map((each) => each.trim()),
        'the recipient',
      ),
      subject,
      ...(html ? { html: letter.isPlain ? body.replaceAll('\n', '<br>\n') : body } : { text: body }),
    };
  },

  async deliver(
    mail,
    { host, port, from, username: user, password: pass, insecure_skip_verify: insecure },
    post,
  ) {
    const target = await post.resolve(host.trim(), port);
    const transport = createTransport({
      host: target.address,
      port: target.port,
      secure: port === TLS_PORT,
      // A password never travels in the clear.
      requireTLS: Boolean(user),
      auth: user ? { user: user.trim(), pass: pass?.trim() } : undefined,
      tls: { servername: /[a-z]/i.test(host) ? host.trim() : undefined, rejectUnauthorized: !insecure },
      connectionTimeout: TIMEOUT_MS,
      greetingTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
    });
    const refused = (error: NodemailerError) =>
      (error.responseCode ?? 0) >= 500 ? new Undeliverable(error.message) : error;
    const { rejectedErrors = [] } = await abortable(transport.sendMail({ from, ...mail }), post.signal)
      .catch((error: NodemailerError) => Promise.reject(refused(error)))
      .finally(() => transport.close());
    // The others have it, so it is not sent again.
    if (rejectedErrors[0])
      throw new Undeliverable(`${rejectedErrors[0].recipient} was refused: ${rejectedErrors[0].response}`);
  },
});
