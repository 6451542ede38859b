// How a value is written into a URL or a quoted string. Argo escapes nothing, so its users escape by hand:
// a value that is already well formed for its place goes in unchanged, and any other is escaped whole.

export class ArgumentError extends Error {
  override name = 'ArgumentError';
}

const percentEncode = (value: string): string => encodeURIComponent(Buffer.from(value).toString());

/** For a user name, a password, a fragment, or one name or value of a query or form. */
export const asUrlComponent = (value: string): string =>
  /^(?:[\w.~-]|%[\da-f]{2})*$/i.test(value) ? value : percentEncode(value);

/** Slashes stay, as in `repos/{{args.repo}}`. */
export const asUrlPath = (value: string): string =>
  /^(?:[\w.~!$&'()*+,;=:@/-]|%[\da-f]{2})*$/i.test(value)
    ? value
    : value.split('/').map(percentEncode).join('/');

/** `before` is the URL so far, and `after` the template's own text up to the next placeholder. */
export function inUrl(value: string, before: string, after: string): string {
  if (before.endsWith('?') && !after.startsWith('=')) return value.replace(/[#\s]/g, percentEncode);
  if (/[?#]/.test(before)) return asUrlComponent(value);

  const authorityStart = before.indexOf('://') + 3;
  if (authorityStart < 3) return value;
  const authority = before.slice(authorityStart);
  if (authority.includes('/')) return inPath(value, before, after);

  const [restOfAuthority = ''] = after.split(/[/?#]/, 1);
  if (restOfAuthority.includes('@')) return asUrlComponent(value);
  if (restOfAuthority ? /[/\\?#@]/.test(value) : authority && /^[^/]*@/.test(value)) {
    throw new ArgumentError('is part of a host name, and would change the rest of it');
  }
  return value;
}

function inPath(value: string, before: string, after: string): string {
  const text = asUrlPath(value);
  const [restOfSegment = ''] = after.split(/[/?#]/, 1);
  const segments = `${before.slice(before.lastIndexOf('/') + 1)}${text}${restOfSegment}`.split('/');
  if (segments.some((segment) => /^(\.|%2e){2}$/i.test(segment))) {
    throw new ArgumentError('would climb out of its place in the path');
  }
  return text;
}

/** For a string in which a backslash escapes, as in expr, PromQL, NRQL, Flux, GraphQL and JSON. */
export function inQuotes(value: string, quote: string): string {
  const escape = (text: string) =>
    JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll(quote, `\\${quote}`);
  const unescaped = value.replace(/\\(.)/g, (pair, char) => (char === '\\' || char === quote ? '' : pair));
  return escape(unescaped) === unescaped ? value : escape(value);
}

/** Nothing can be escaped between backticks or in a comment. */
export function enclosed(value: string, terminator: string): string {
  if (value.includes(terminator)) {
    throw new ArgumentError(`holds ${JSON.stringify(terminator)}, which would end the text around it`);
  }
  return value;
}
