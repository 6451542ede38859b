import { MASK } from '../../shared/analysis/checks.ts';
import { asUrlComponent, asUrlPath, inQuotes } from '../../shared/analysis/escaping.ts';

/** This many characters in a row from a secret are masked too, since messages quote and cut what they are given. */
const FRAGMENT = 8;

const quotings: ((text: string) => string)[] = [
  (text) => text,
  (text) => inQuotes(text, '"'),
  (text) => inQuotes(text, "'"),
  asUrlComponent,
  asUrlPath,
];

/** What a provider may do to a field on its way out, or to a reply on its way into status. */
const transports: ((text: string) => string)[] = [
  (text) => text,
  (text) => JSON.stringify(text).slice(1, -1),
  encodeURIComponent,
  (text) => new URLSearchParams({ '': text }).toString().slice(1),
  // Base64 spells a text in three ways, by how much comes before it.
  ...[0, 1, 2].map((before) => (text: string) => {
    const encoded = Buffer.from(' '.repeat(before) + text).toString('base64');
    return encoded.slice(before && before + 1, Math.floor(((before + Buffer.byteLength(text)) * 4) / 3));
  }),
];

/** Hides the secrets, in every encoding that a measurement gives them and in either case. */
export function masker(secrets: string[]): (text: string) => string {
  const fragments = new Set<string>();
  for (const secret of secrets) {
    const forms = quotings.flatMap((quote) => transports.map((send) => send(quote(secret.trim()))));
    for (const form of new Set(forms)) {
      const length = Math.min(form.length, FRAGMENT);
      for (let at = 0; length > 0 && at + length <= form.length; at++) {
        fragments.add(form.slice(at, at + length).toLowerCase());
      }
    }
  }
  const lengths = new Set([...fragments].map(({ length }) => length));

  return (text) => {
    let masked = '';
    let hiddenUntil = -1;
    for (let at = 0; at < text.length; at++) {
      const found = [...lengths].filter((length) => fragments.has(text.slice(at, at + length).toLowerCase()));
      if (found.length > 0) {
        if (at > hiddenUntil) masked += MASK;
        hiddenUntil = Math.max(hiddenUntil, ...found.map((length) => at + length));
      } else if (at >= hiddenUntil) {
        masked += text.charAt(at);
      }
    }
    return masked;
  };
}
