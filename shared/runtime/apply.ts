import type { Operation } from 'rfc6902';
import type { Client } from '../kube/api.ts';
import { ConnectionError, isUnserved, KubeError } from '../kube/errors.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Refusal, Write } from '../plan/controller.ts';
import { alterationOf } from './altered.ts';

export type WriteResult =
  /** It has a refusal if the server stored another number than the one asked for. */
  | { outcome: 'applied'; refusal?: Refusal; stored?: KubeObject }
  /** The object is no longer as it was read. If the write `wasResent`, that may be its own doing. */
  | { outcome: 'conflict'; wasResent?: true }
  /** The name to create is in use: by our own earlier attempt, or by somebody else's object. */
  | { outcome: 'taken'; refusal: Refusal; wasResent?: true }
  | { outcome: 'refused'; refusal: Refusal };

/** Sends one write with its guard. Throws only when no other request could do better, as after a 401. */
export async function applyWrite(kube: Client, write: Write): Promise<WriteResult> {
  try {
    const reply = await send(kube, write);
    const message = alterationOf(write, reply);
    const stored = write.op === 'delete' || write.op === 'evict' ? undefined : (reply as KubeObject);
    return message
      ? { outcome: 'applied', refusal: { status: 200, message } }
      : { outcome: 'applied', stored };
  } catch (error) {
    if (error instanceof ConnectionError) return unanswered(error.message);
    if (!(error instanceof KubeError) || error.status < 400 || error.status === 401) throw error;
    if (isPassing(write, error)) {
      const { status, explanation: message, retryAfterSeconds } = error;
      return { outcome: 'refused', refusal: { status, message, mayPass: true, retryAfterSeconds } };
    }
    const { kind, group } = write.target.kind;
    const message = isUnserved(error) ? `the cluster has no CRD for ${kind} in ${group}` : error.explanation;
    const refusal = { status: error.status, message };
    const { wasResent } = error;
    if (write.op === 'create' && error.reason === 'AlreadyExists')
      return { outcome: 'taken', refusal, wasResent };
    return isConflict(write, error) ? { outcome: 'conflict', wasResent } : { outcome: 'refused', refusal };
  }
}

export const unanswered = (message: string): WriteResult => ({
  outcome: 'refused',
  refusal: { status: 0, message, mayPass: true },
});

function send(kube: Client, write: Write): Promise<unknown> {
  const { target } = write;
  switch (write.op) {
    case 'create':
      return kube.create(target.kind, write.object);
    case 'patch': {
      const { metadata } = write.patch as { metadata?: object };
      const guarded = { ...write.patch, metadata: { ...metadata, ...write.guard } };
      return kube.mergePatch(target, guarded, write.subresource);
    }
    case 'edit':
      return kube.jsonPatch(target, [...tests(write.guard), ...write.operations]);
    case 'delete':
      return kube.delete(target, { preconditions: write.guard });
    case 'evict':
      return kube.post(target, 'eviction', {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { namespace: target.namespace, name: target.name },
        deleteOptions: { preconditions: write.guard },
      });
  }
}

/** Generation 0 stands for a kind that counts none, where only the uid can be tested. */
function tests({ uid, generation }: { uid: string; generation: number }): Operation[] {
  const sameObject: Operation = { op: 'test', path: '/metadata/uid', value: uid };
  if (generation === 0) return [sameObject];
  return [sameObject, { op: 'test', path: '/metadata/generation', value: generation }];
}

function isPassing(write: Write, { status, causes, retryAfterSeconds }: KubeError): boolean {
  if (status !== 429) return status === 408 || status >= 500;
  // Evictions are refused with 429 too. Throttling differs in always naming a delay, and never a budget.
  return write.op !== 'evict' || (retryAfterSeconds !== undefined && !causes.includes('DisruptionBudget'));
}

function isConflict(write: Write, { status, explanation }: KubeError): boolean {
  // For a create, it is the namespace or the kind that is missing.
  if (status === 404) return write.op !== 'create';
  // A JSON patch that does not apply gets this stock phrase. An invalid result gets the fields at fault.
  if (status === 422) return write.op === 'edit' && explanation.startsWith('the server rejected our request');
  return status === 409;
}
