import { z } from 'zod';
import { caseless } from '../documents.ts';
import {
  accepted,
  asJson,
  cut,
  entryFor,
  type Letter,
  messageIn,
  messenger,
  optionalText,
  RateLimited,
  read,
  text,
} from './service.ts';

const EVENTS_URL = 'https://events.pagerduty.com/v2/enqueue';
const INCIDENTS_URL = 'https://api.pagerduty.com/incidents';
const MAX_SUMMARY = 1024;

const headlineOf = (letter: Letter): string =>
  letter.isPlain ? letter.plain.title : messageIn(letter) || letter.plain.title;

const eventSchema = caseless({
  summary: optionalText,
  severity: z.enum(['critical', 'error', 'warning', 'info']).optional(),
  source: optionalText,
  component: optionalText,
  group: optionalText,
  class: optionalText,
  url: optionalText,
  dedupKey: optionalText,
});

/** The Events API, version 2. A recipient names one of `serviceKeys`. */
export const pagerDutyEvents = messenger({
  options: caseless({ serviceKeys: z.record(z.string(), text) }),
  address({ serviceKeys }, recipient) {
    entryFor(serviceKeys, recipient, 'serviceKeys');
    return EVENTS_URL;
  },

  compose(letter) {
    const { id, recipient, plain, story } = letter;
    const { url, dedupKey = id, summary = headlineOf(letter), ...given } = read(eventSchema, letter.part);
    const payload = {
      ...given,
      summary: cut(summary, MAX_SUMMARY),
      severity: given.severity ?? (plain.isBad ? 'error' : 'info'),
      source: given.source ?? `${story.release.namespace}/${story.release.name}`,
      custom_details: letter.isPlain ? { details: plain.lines } : undefined,
    };
    return {
      recipient,
      event: { event_action: 'trigger', dedup_key: dedupKey, client: 'Towpath', client_url: url, payload },
    };
  },

  async deliver({ recipient, event }, { serviceKeys }, post) {
    const body = { routing_key: entryFor(serviceKeys, recipient, 'serviceKeys').trim(), ...event };
    accepted(await post.send({ url: EVENTS_URL, ...asJson(body) }), post.now());
  },
});

const incidentSchema = caseless({
  title: optionalText,
  body: optionalText,
  urgency: z.enum(['high', 'low']).optional(),
  priorityId: optionalText,
});

/** The REST API. A recipient is the id of a service. */
export const pagerDutyIncidents = messenger({
  options: caseless({ token: text, from: text }),
  address: () => INCIDENTS_URL,

  compose(letter) {
    const {
      title = headlineOf(letter),
      body = messageIn(letter),
      urgency,
      priorityId,
    } = read(incidentSchema, letter.part);
    return {
      type: 'incident',
      incident_key: letter.id,
      title: cut(title, MAX_SUMMARY),
      urgency,
      service: { id: letter.recipient, type: 'service_reference' },
      priority: priorityId && { id: priorityId, type: 'priority_reference' },
      body: { type: 'incident_body', details: body },
    };
  },

  async deliver(incident, { token, from }, post) {
    const headers = {
      authorization: `Token token=${token}`,
      from,
      accept: 'application/vnd.pagerduty+json;version=2',
    };
    const reply = await post.send({ url: INCIDENTS_URL, ...asJson({ incident }, headers) });
    const reset = Number(reply.headers['ratelimit-reset']);
    if (reply.status === 429 && reset >= 0) throw new RateLimited('it answered 429', reset);
    // An earlier try got through.
    if (reply.status === 400 && /matching dedup key already exists/.test(reply.body.toString())) return;
    accepted(reply, post.now());
  },
});
