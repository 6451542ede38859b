import { setTimeout as sleep } from 'node:timers/promises';
import type { CloudFormationCustomResourceEvent } from 'aws-lambda';

const ATTEMPTS = 4;
const ATTEMPT_MS = 4000;
const PAUSE_MS = 500;
/** The longest that `respond` takes. */
export const RESPOND_MS = ATTEMPTS * (ATTEMPT_MS + PAUSE_MS);

/** CloudFormation refuses a response over 4,096 bytes, and a character can take six in JSON. */
const MAX_REASON_LENGTH = 550;

export interface ResourceAnswer {
  Status: 'SUCCESS' | 'FAILED';
  PhysicalResourceId: string;
  Reason?: string;
}

export async function respond(
  event: CloudFormationCustomResourceEvent,
  answer: ResourceAnswer,
): Promise<void> {
  const { StackId, RequestId, LogicalResourceId, ResponseURL } = event;
  const Reason = answer.Reason?.slice(0, MAX_REASON_LENGTH);
  // As bytes, since the URL is signed for no content type and fetch would give text one.
  const body = Buffer.from(JSON.stringify({ ...answer, Reason, StackId, RequestId, LogicalResourceId }));
  for (let attempt = 1; ; attempt++) {
    try {
      const reply = await fetch(ResponseURL, {
        method: 'PUT',
        body,
        signal: AbortSignal.timeout(ATTEMPT_MS),
      });
      if (reply.ok) return;
      throw new Error(`S3 answered ${reply.status}`);
    } catch (cause) {
      if (attempt === ATTEMPTS) {
        throw new Error('Cannot answer CloudFormation. In a VPC, that takes a route to S3', { cause });
      }
      await sleep(PAUSE_MS);
    }
  }
}
