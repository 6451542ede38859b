import { isDeepStrictEqual } from 'node:util';
import type { IstioMatch, StringMatch } from './objects.ts';

// Istio takes one test for each of the path, the method and a header, so two tests of one thing must become one.

/** `nothing`: no request passes both. `inexpressible`: some may, but no single test says which. */
export type Narrowed<T> = T | 'nothing' | 'inexpressible';

const passesAll = ({ exact, prefix, regex }: StringMatch, root: string): boolean =>
  exact === undefined && (regex === undefined ? !prefix || prefix === root : regex === '.*');

/** `root` is what every value starts with. Where the tests agree, the route's own is kept. */
function both(
  own: StringMatch | undefined,
  added: StringMatch,
  { root = '', ignoresCase = false } = {},
): Narrowed<StringMatch> {
  if (own && (isDeepStrictEqual(own, added) || passesAll(added, root))) return own;
  if (!own || passesAll(own, root)) return added;
  if (own.regex !== undefined || added.regex !== undefined) return 'inexpressible';

  const textOf = ({ exact, prefix = '' }: StringMatch) =>
    ignoresCase ? (exact ?? prefix).toLowerCase() : (exact ?? prefix);
  const covers = (wide: StringMatch, narrow: StringMatch) =>
    wide.exact === undefined
      ? textOf(narrow).startsWith(textOf(wide))
      : narrow.exact !== undefined && textOf(narrow) === textOf(wide);
  if (covers(added, own)) return own;
  return covers(own, added) ? added : 'nothing';
}

/** The conditions of a weighted route's match, and those of a step, at once. */
export function narrowed(own: IstioMatch, added: IstioMatch): Narrowed<IstioMatch> {
  const uri = added.uri && both(own.uri, added.uri, { root: '/', ignoresCase: own.ignoreUriCase });
  const method = added.method && both(own.method, added.method);
  const ownHeaders = Object.entries(own.headers ?? {});
  const headers = Object.entries(added.headers ?? {}).map(([name, test]) => {
    const [ownName = name, ownTest] =
      ownHeaders.find(([key]) => key.toLowerCase() === name.toLowerCase()) ?? [];
    return [ownName, both(ownTest, test)] as const;
  });

  const tests = [uri, method, ...headers.map(([, test]) => test)];
  const failure = (['nothing', 'inexpressible'] as const).find((each) => tests.includes(each));
  if (failure) return failure;
  return {
    ...own,
    ...(uri && { uri }),
    ...(method && { method }),
    ...(headers.length > 0 && { headers: Object.fromEntries([...ownHeaders, ...headers]) }),
  } as IstioMatch;
}

/**
 * `rewrite.uri` replaces as much of the path as the match names. A match that names more must therefore put the
 * extra part back.
 */
export function rewriteFor(uri: string, own: IstioMatch, narrow: IstioMatch): Narrowed<{ uri: string }> {
  const { prefix, exact, regex } = own.uri ?? { prefix: '/' };
  if (isDeepStrictEqual(own.uri, narrow.uri) || exact !== undefined || regex !== undefined) return { uri };
  const named = narrow.uri?.exact ?? narrow.uri?.prefix;
  return named === undefined ? 'inexpressible' : { uri: uri + named.slice(prefix?.length) };
}
