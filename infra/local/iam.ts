import { once } from 'node:events';
import { Agent, type IncomingMessage, request as send, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { callsIn } from './aws-calls.ts';
import type { RunnerEvents } from './events.ts';
import { LOOPBACK } from './local-aws.ts';
import { type LoopbackServer, serveOnLoopback } from './loopback-server.ts';
import { allows, type AwsCall, type Statement } from './policy.ts';

/** The message of the log line for a call that was refused. */
export const DENIED = 'denied by IAM';

/** Awaited before a function's call goes on to AWS. The action is IAM's, such as `sqs:SendMessage`. */
export type BeforeCall = (functionName: string, action: string) => Promise<void>;

/**
 * Holds each function to its role's policy. Every function has gates of its own in front of the AWS endpoints on
 * this machine, so it is known even when it signs with the user's credentials.
 */
export class Iam {
  readonly #policies: ReadonlyMap<string, Statement[]>;
  readonly #events: RunnerEvents;
  readonly #beforeCall?: BeforeCall;
  /** With the name of the function that uses each. */
  readonly #gates = new Map<LoopbackServer, string>();
  // With a timeout, the agent closes an idle connection before its server would.
  readonly #agent = new Agent({ keepAlive: true, timeout: 4000 });

  constructor(
    functions: { name: string; policy: Statement[] }[],
    events: RunnerEvents,
    beforeCall?: BeforeCall,
  ) {
    this.#policies = new Map(functions.map(({ name, policy }) => [name, [...policy]]));
    this.#events = events;
    this.#beforeCall = beforeCall;
  }

  /** The function's environment, with a gate in place of each loopback endpoint, in queue URLs too. */
  async guard(name: string, env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
    const origin = new RegExp(`http://${LOOPBACK}:\\d+`, 'g');
    const upstreams = Object.entries(env)
      .filter(([variable]) => variable.startsWith('AWS_ENDPOINT_URL'))
      .flatMap(([, url]) => url?.match(origin) ?? []);
    const gates = new Map<string, string>();
    for (const upstream of new Set(upstreams)) gates.set(upstream, await this.#open(name, upstream));

    const isOurs = (variable: string) => /^(AWS_ENDPOINT_URL|TOWPATH_SETTINGS)/.test(variable);
    const guarded = Object.entries(env)
      .filter(([variable]) => isOurs(variable))
      .map(
        ([variable, value]) => [variable, value?.replace(origin, (url) => gates.get(url) ?? url)] as const,
      );
    return { ...env, ...Object.fromEntries(guarded) };
  }

  /** Why the function may not make this call, which is also logged. Undefined if it may. */
  check(name: string, call: AwsCall): string | undefined {
    if (allows(this.#policies.get(name) ?? [], call)) return undefined;
    const cause = `${name} is not authorized to perform ${call.action} on ${call.resource}`;
    const line = { level: 'ERROR', message: DENIED, fields: { cause } };
    this.#events.emit('log', { function: name, time: new Date(), ...line });
    return cause;
  }

  /** Takes an action away from a function, to see what it does without. Returns the undo. */
  revoke(name: string, action: string): () => void {
    const policy = this.#policies.get(name) ?? [];
    const denial: Statement = { Effect: 'Deny', Action: [action], Resource: ['*'] };
    policy.push(denial);
    return () => void policy.splice(policy.indexOf(denial), 1);
  }

  deaden(name: string): void {
    for (const [gate, user] of this.#gates) if (user === name) gate.deaden();
  }

  stop(): void {
    for (const gate of this.#gates.keys()) gate.stop();
    this.#agent.destroy();
  }

  async #open(name: string, upstream: string): Promise<string> {
    const gate = await serveOnLoopback(async (request, body, response) => {
      const calls = callsIn(request, body);
      const [cause] = calls.flatMap((call) => this.check(name, call) ?? []);
      if (cause) return refuse(request, response, cause);
      for (const { action } of calls) await this.#beforeCall?.(name, action);
      // Nothing is changed, not even Host, so the signature still holds.
      const { method, url: path, headers } = request;
      const forwarded = send(upstream, { method, path, headers, agent: this.#agent }).end(body);
      forwarded.on('error', () => response.destroy());
      const [reply] = (await once(forwarded, 'response')) as [IncomingMessage];
      await pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    this.#gates.set(gate, name);
    return gate.endpoint;
  }
}

function refuse({ headers }: IncomingMessage, response: ServerResponse, message: string): void {
  const isQuery = headers['content-type']?.includes('urlencoded');
  response.writeHead(403, { 'content-type': isQuery ? 'text/xml' : 'application/json' });
  response.end(
    isQuery
      ? '<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>'
      : JSON.stringify({ __type: 'AccessDeniedException', message }),
  );
}
