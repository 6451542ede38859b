import { goJson } from '../../api/go-json.ts';
import type { Value } from '../expr/index.ts';
import { authenticationProblem, authorizationFor, wantsSigv4 } from './authentication.ts';
import { compileJsonPath, splitTemplate } from './json-path.ts';
import type { ConfigOf, Provider } from './provider.ts';
import { headersOf, isOk, jsonOf, textOf } from './replies.ts';

const WHOLE = '{$}';

export const web: Provider<ConfigOf<'web'>> = {
  problem(config) {
    const { url, method, body, jsonBody } = config;
    if (!url) return 'url is required';
    if (body && jsonBody !== undefined) return 'use body or jsonBody, not both';
    if ((body || jsonBody !== undefined) && (method || 'GET') === 'GET')
      return 'a body needs method POST or PUT';
    return authenticationProblem(config);
  },

  ignored(config) {
    if (wantsSigv4(config)) return 'authentication.sigv4 has no effect, since it is for Prometheus';
    const rest = splitTemplate(config.jsonPath ?? '')?.rest;
    return rest ? `jsonPath: ${rest} has no effect, since only the first expression is judged` : undefined;
  },

  async measure(config, context) {
    const { url, jsonBody, insecure, timeoutSeconds = 0 } = config;
    const [method, jsonPath] = [config.method || 'GET', config.jsonPath || WHOLE];
    if (!['GET', 'POST', 'PUT'].includes(method))
      throw new Error(`method must be GET, POST or PUT, not ${method}`);
    const pick = compile(jsonPath);
    const reply = await context.send({
      url: url.trim(),
      method,
      headers: {
        ...headersOf(config.headers),
        ...(jsonBody !== undefined && { 'content-type': 'application/json' }),
        ...(await authorizationFor(config, context)),
      },
      body: jsonBody === undefined ? config.body : JSON.stringify(jsonBody),
      timeoutMs: timeoutSeconds > 0 ? timeoutSeconds * 1000 : undefined,
      insecure,
    });
    // The body is left out: an error page often repeats the request, headers and all.
    if (!isOk(reply)) throw new Error(`The server answered ${reply.status}, and only 2xx is accepted`);

    const json = jsonOf(reply);
    if (json === undefined) {
      // The conditions are about one field, so `result != "down"` would pass any error page.
      if (jsonPath !== WHOLE) throw new Error(`The reply is not JSON, so it has no ${jsonPath}`);
      return { kind: 'result', result: textOf(reply), value: textOf(reply) };
    }
    const matches = pick(json) as Value[];
    const [result, ...others] = matches;
    if (result === undefined) throw new Error(`Nothing in the reply matches the jsonPath ${jsonPath}`);
    return { kind: 'result', result, others, value: goJson(others.length > 0 ? matches : result) };
  },
};

function compile(jsonPath: string) {
  try {
    return compileJsonPath(jsonPath);
  } catch (cause) {
    throw new Error(`The jsonPath is invalid: ${(cause as Error).message}`, { cause });
  }
}
