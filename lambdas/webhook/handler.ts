import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { LambdaFunctionURLEvent } from 'aws-lambda';
import { enabledSources } from '../../shared/catalog/intake.ts';
import { readWebhookSecret } from '../../shared/install/webhook-secret.ts';
import { sqs } from '../../shared/runtime/aws.ts';
import { Queues } from '../../shared/runtime/queue.ts';
import { readSettings } from '../../shared/plan/settings.ts';
import { createTelemetry } from '../../shared/runtime/telemetry.ts';
import { endpoint } from './endpoint.ts';
import { Visits } from './visits.ts';

const settings = readSettings();
const telemetry = createTelemetry('webhook');

export const handler = middy<LambdaFunctionURLEvent>({ timeoutEarlyInMillis: 0 })
  .use(injectLambdaContext(telemetry.logger, { logEvent: false }))
  .after(() => telemetry.flush())
  .handler(
    endpoint({
      secret: readWebhookSecret(),
      sources: enabledSources({ ...settings, scope: {} }),
      scope: settings.scope,
      visits: new Visits(new Queues(sqs, settings.queues)),
      telemetry,
    }),
  );
