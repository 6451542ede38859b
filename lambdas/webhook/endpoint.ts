import { createHash, timingSafeEqual } from 'node:crypto';
import type { APIGatewayProxyStructuredResultV2 as Reply, LambdaFunctionURLEvent } from 'aws-lambda';
import type { Source } from '../../shared/catalog/intake.ts';
import { HOLD_PATH } from '../../shared/install/holding.ts';
import { METRICS } from '../../shared/runtime/metrics.ts';
import { describeError } from '../../shared/runtime/report.ts';
import type { Scope } from '../../shared/plan/settings.ts';
import type { Telemetry } from '../../shared/runtime/telemetry.ts';
import { holdFor } from './hold.ts';
import { keysOf } from './keys.ts';
import { type AdmissionRequest, allowed, parseReview } from './review.ts';
import type { Visits } from './visits.ts';

/** Room for an object and its old version, each as large as etcd stores by default. */
export const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** An annotation can name any number of Rollouts. Resync finds those past the limit. */
export const MAX_KEYS = 100;

export interface EndpointOptions {
  /** The whole of the URL's path, but for its slash. */
  secret: string;
  sources: Source[];
  scope: Scope;
  visits: Pick<Visits, 'arrange'>;
  telemetry: Telemetry;
}

const digest = (text: string) => createHash('sha256').update(text).digest();

/**
 * Never denies a write. The intake's registration fails open, so there any status but 200 is no objection. The
 * holding registration fails closed, so there it has the write refused.
 */
export function endpoint({ secret, sources, scope, visits, telemetry }: EndpointOptions) {
  const { logger } = telemetry;
  const [intakePath, holdPath] = [digest(`/${secret}`), digest(`/${secret}${HOLD_PATH}`)];

  // No line quotes a request: its path is the secret, and its objects may hold others.
  function warn(message: string, details: Record<string, unknown> = {}): void {
    logger.warn(message, details);
    telemetry.record(METRICS.errors);
  }

  async function wake(request: AdmissionRequest): Promise<void> {
    const keys = keysOf(request, sources, scope);
    if (keys.length > MAX_KEYS) warn('too many keys for one write', { keys: keys.length, limit: MAX_KEYS });
    if (keys.length > 0) telemetry.record(METRICS.keysSent, await visits.arrange(keys.slice(0, MAX_KEYS)));
  }

  return async (event: LambdaFunctionURLEvent): Promise<Reply> => {
    const isHold = timingSafeEqual(digest(event.rawPath), holdPath);
    if (!isHold && !timingSafeEqual(digest(event.rawPath), intakePath)) return { statusCode: 404 };
    if (event.requestContext.http.method !== 'POST') return { statusCode: 405, headers: { allow: 'POST' } };

    const body = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8');
    if (body.length > MAX_BODY_BYTES) {
      warn('the review is too large', { bytes: body.length, limit: MAX_BODY_BYTES });
      return { statusCode: 413, body: `A review may have at most ${MAX_BODY_BYTES} bytes` };
    }
    const review = parseReview(body.toString());
    if (!review?.request) warn('the body is not an AdmissionReview');
    else if (!isHold)
      await wake(review.request).catch((error) => warn('cannot send keys', describeError(error)));

    if (!review || (isHold && !review.request))
      return { statusCode: 400, body: 'The body must be an AdmissionReview in JSON' };
    const patch = isHold && review.request ? holdFor(review.request, scope) : [];
    const headers = { 'content-type': 'application/json' };
    return { statusCode: 200, headers, body: JSON.stringify(allowed(review.uid, patch)) };
  };
}
