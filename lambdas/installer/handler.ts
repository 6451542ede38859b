import type {
  CloudFormationCustomResourceDeleteEvent as DeleteEvent,
  CloudFormationCustomResourceEvent as Event,
  Context,
} from 'aws-lambda';
import type { InstallChange } from '../../shared/install/installation.ts';
import { createTelemetry } from '../../shared/runtime/telemetry.ts';
import { patiently } from './patiently.ts';
import { resourceFor } from './resources.ts';
import { type ResourceAnswer, RESPOND_MS, respond } from './respond.ts';

/** A removal holds up a destroy for no longer than this. */
const MAX_REMOVAL_MS = 60_000;

const { logger } = createTelemetry('installer');

/** Answers on every path, since CloudFormation would otherwise wait out its own time-out. */
export async function handler(event: Event, context: Context): Promise<void> {
  logger.addContext(context);
  const timeMs = Math.max(context.getRemainingTimeInMillis() - RESPOND_MS, 0);
  const answer = await (event.RequestType === 'Delete' ? remove(event, timeMs) : apply(event, timeMs));
  // Not the event itself: its response URL is a secret.
  logger.info('answering', { request: event.RequestType, resource: event.ResourceType, ...answer });
  await respond(event, answer);
}

async function apply(event: Exclude<Event, DeleteEvent>, timeMs: number): Promise<ResourceAnswer> {
  let id = 'invalid';
  try {
    const resource = resourceFor(event);
    id = resource.id;
    report(await patiently(resource.apply, AbortSignal.timeout(timeMs)));
    return { Status: 'SUCCESS', PhysicalResourceId: id };
  } catch (error) {
    // A failed update has replaced nothing. A failed create is followed by a delete, which needs its id.
    const PhysicalResourceId = event.RequestType === 'Update' ? event.PhysicalResourceId : id;
    return { Status: 'FAILED', PhysicalResourceId, Reason: (error as Error).message };
  }
}

/** Never fails: what is left grants nothing once the access entries are gone, so it must not block a destroy. */
async function remove(event: DeleteEvent, timeMs: number): Promise<ResourceAnswer> {
  const answer = { Status: 'SUCCESS', PhysicalResourceId: event.PhysicalResourceId } as const;
  try {
    const resource = resourceFor(event);
    // CloudFormation makes up an id for a create that it never heard from. A later one may be in use by now.
    if (resource.id !== event.PhysicalResourceId) return answer;
    report(await patiently(resource.remove, AbortSignal.timeout(Math.min(timeMs, MAX_REMOVAL_MS))));
    return answer;
  } catch (error) {
    return { ...answer, Reason: `Nothing more is removed. ${(error as Error).message}` };
  }
}

function report(changes: InstallChange[]): void {
  for (const { object, outcome } of changes) logger.info(outcome, { object });
}
