import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EventBridgeClient, PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import { clientConfig } from '../aws/config.ts';
import type { ControllerEntry } from '../catalog/entry.ts';
import {
  TRANSITION_DETAIL_TYPE,
  TRANSITION_SOURCE,
  type TransitionDetail,
} from '../delivery/transition-event.ts';
import { abortable } from '../kube/abortable.ts';
import { apiVersionOf } from '../kube/object.ts';
import type { ClusterSettings } from '../kube/sign-in.ts';
import { MAX_MESSAGE_LENGTH, type Write } from '../plan/controller.ts';

const ATTEMPTS = 3;
/** The most that an unreachable EventBridge adds to an invocation, once its work is done. */
const GIVE_UP_MS = 5000;

/** The transitions among the Events of a write. */
export function transitionsIn(
  write: Write,
  { transitions = {} }: Pick<ControllerEntry, 'transitions'>,
  cluster: ClusterSettings,
): TransitionDetail[] {
  return (write.events ?? []).flatMap(({ about: { kind, namespace, name, uid }, reason, message }, n) => {
    const transition = transitions[reason];
    if (!transition) return [];
    return {
      version: 1,
      // The write's guard makes it unique.
      id: createHash('sha256')
        .update(JSON.stringify([write, n]))
        .digest('hex')
        .slice(0, 32),
      transition,
      cluster: cluster.signIn === 'eks' ? cluster.name : undefined,
      object: { apiVersion: apiVersionOf(kind), kind: kind.kind, namespace, name, uid },
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
    };
  });
}

/** Sends transitions to the default event bus in the background. A failure is reported and goes no further. */
export class TransitionPublisher {
  readonly #onLost: (detail: TransitionDetail, error: unknown) => void;
  readonly #sending = new Set<Promise<void>>();
  #client: EventBridgeClient | undefined;

  constructor(onLost: (detail: TransitionDetail, error: unknown) => void) {
    this.#onLost = onLost;
  }

  publish(detail: TransitionDetail): void {
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    const entry = {
      Source: TRANSITION_SOURCE,
      DetailType: TRANSITION_DETAIL_TYPE,
      Time: new Date(),
      Detail: JSON.stringify(detail),
    };
    const sending = abortable(this.#put(entry, signal), signal)
      .catch((error: unknown) => this.#onLost(detail, error))
      .finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
  }

  /** Lambda freezes whatever is still under way when the handler returns. */
  async finish(): Promise<void> {
    await Promise.all(this.#sending);
  }

  /** EventBridge can answer 200 with the entry failed, and the SDK does not retry that. */
  async #put(entry: PutEventsRequestEntry, abortSignal: AbortSignal): Promise<void> {
    // Most invocations have no transition, so the client stays out of the cold start.
    const { EventBridgeClient, PutEventsCommand } = await import('@aws-sdk/client-eventbridge');
    this.#client ??= new EventBridgeClient(clientConfig);
    for (let attempt = 1; ; attempt++) {
      const { Entries } = await this.#client.send(new PutEventsCommand({ Entries: [entry] }), {
        abortSignal,
      });
      const { EventId, ErrorCode, ErrorMessage } = Entries?.[0] ?? {};
      if (EventId) return;
      if (attempt === ATTEMPTS) throw new Error(`EventBridge refused it: ${ErrorCode}: ${ErrorMessage}`);
      await sleep(50 * 2 ** attempt, undefined, { signal: abortSignal });
    }
  }
}
