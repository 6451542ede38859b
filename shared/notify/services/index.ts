import { email } from './email.ts';
import { github } from './github.ts';
import { pagerDutyEvents, pagerDutyIncidents } from './pagerduty.ts';
import type { Messenger } from './service.ts';
import { slack } from './slack.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

/** By the type in a `service.<type>` key, which is also the name of its part of a template. */
export const services: ReadonlyMap<string, Messenger<unknown, unknown>> = new Map(
  Object.entries({
    slack,
    webhook,
    teams,
    email,
    pagerduty: pagerDutyIncidents,
    pagerdutyv2: pagerDutyEvents,
    github,
  }),
);
