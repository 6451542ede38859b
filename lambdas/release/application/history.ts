import { createPatch } from 'rfc6902';
import type { Application } from '../../../shared/api/shipper/application.ts';
import { type Environment, environmentHash } from '../../../shared/api/shipper/environment.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import {
  applicationAnnotations as notes,
  releaseAnnotations,
  shipperLabels,
  UNRECORDED_FINALIZER,
} from '../../../shared/api/shipper/names.ts';
import { OVERRIDE_ANNOTATION } from '../../../shared/api/shipper/rollout-block.ts';
import { overridesOf, shipperBlockOn } from '../../../shared/delivery/blocks.ts';
import { isTrue, withConditions } from '../../../shared/delivery/conditions.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { refTo } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, eventAbout, patch, remove } from '../../../shared/plan/writes.ts';
import { type TargetedRelease, wholeNumber } from '../lineage.ts';
import { ownerReference } from '../members/anchor.ts';
import type { Observed } from '../snapshot.ts';
import { stepsOf } from '../strategy/course.ts';
import { markedGeneration, markNotes, markOf, recordNewRelease, setMark } from './mark.ts';

const HISTORY = { least: 1, usual: 20, most: 1000 };

/** Whether the template's chart is the one whose version was last looked up. */
export const isResolved = ({ metadata: { annotations = {} }, spec }: Application): boolean =>
  annotations[notes.chartName] === spec.template.chart.name &&
  annotations[notes.resolvedVersion] === spec.template.chart.version;

const chartNotes = ({ name, version }: Environment['chart'], raw = version) => ({
  [notes.chartName]: name,
  [notes.rawVersion]: raw,
  [notes.resolvedVersion]: version,
});

/** The next change to the Application's set of Releases. */
export function planHistory(snapshot: Observed, now: Date): Write[] {
  const { lineage, spec, blocks } = snapshot;
  const newest = lineage.versions.at(-1);
  const recording = recordNewRelease(snapshot.application, lineage.all);
  if (recording.length > 0 || !spec.ok || lineage.misfits.length > 0) return recording;
  const application = { ...snapshot.application, spec: spec.value };
  const isAborted = markedGeneration(application) > (newest?.generation ?? -1);

  const records = [
    ...lineage.versions.flatMap((version) => adopt(application, version)),
    ...(newest && !isAborted ? setMark(application, markOf(newest)) : []),
  ];
  if (records.length > 0 || shipperBlockOn(application, blocks)) return records;
  if (isAborted) return abort(application, newest, now);
  if (!isResolved(application)) return resolve(application, snapshot);
  const hash = environmentHash(application.spec.template);
  if (!newest || hash !== markOf(newest).hash) return createRelease(application, hash, snapshot);
  return prune(application, lineage.versions);
}

/** A Release that is stepped back is no longer one to fall back on. */
export function reopen({ lineage }: Observed, now: Date): Write[] {
  const newest = lineage.versions.at(-1);
  if (!newest?.isComplete || !lineage.isClear) return [];
  const { release, name } = newest;
  if (!stepsOf(newest).slice(0, -1)[release.spec.targetStep]) return [];
  const conditions = withConditions(
    'shipper',
    release.status?.conditions,
    [{ type: 'Complete', status: 'False' }],
    now,
  );
  return patch(
    shipperKinds.release,
    release,
    { status: { conditions } },
    { reason: `reopen ${name}, which was stepped back` },
  );
}

function adopt(application: Application, { name, release }: TargetedRelease): Write[] {
  if (release.metadata.ownerReferences?.length) return [];
  const metadata = { ownerReferences: [ownerReference(shipperKinds.application, application)] };
  return patch(shipperKinds.release, release, { metadata }, { reason: `adopt ${name}` });
}

function abort(application: Application, survivor: TargetedRelease | undefined, now: Date): Write[] {
  const { metadata, spec, status } = application;
  if (!survivor) {
    const changes = { metadata: { annotations: markNotes(undefined) } };
    return patch(shipperKinds.application, application, changes, {
      reason: 'start again, as no Release is left',
    });
  }

  // An edit that came with the deletion is a command too, so the template goes back only if there was none.
  const deleted = metadata.annotations?.[notes.newestHash];
  const isEdited = deleted !== undefined && deleted !== environmentHash(spec.template);
  const template = isEdited ? spec.template : survivor.release.spec.environment;
  const cause = {
    reason: 'ReleaseAborted',
    message: `The newest Release was deleted: going back to ${survivor.name}`,
  };
  const aborting = isTrue(status, 'Aborting') ? [] : [{ type: 'Aborting', status: 'True', ...cause }];
  const annotations = {
    ...metadata.annotations,
    ...markNotes(markOf(survivor)),
    ...(!isEdited && chartNotes(template.chart)),
  };
  const after = {
    ...application,
    metadata: { ...metadata, annotations },
    spec: { ...spec, template },
    status: { ...status, conditions: withConditions('shipper', status?.conditions, aborting, now) },
  };
  // A merge patch could not put back a null among the values.
  return [
    {
      op: 'edit',
      target: refTo(shipperKinds.application, application),
      operations: createPatch(application, after),
      guard: { uid: metadata.uid, generation: metadata.generation ?? 0 },
      reason: isEdited
        ? 'record the abort, and keep the edited template'
        : `put back the template of ${survivor.name}`,
      events: [eventAbout(shipperKinds.application, application, { type: 'Warning', ...cause })],
    },
  ];
}

function resolve(application: Application, { resolution }: Observed): Write[] {
  if (!resolution?.ok) return [];
  const asked = application.spec.template.chart;
  const chart = { ...asked, version: resolution.value };
  const changes = {
    metadata: { annotations: chartNotes(chart, asked.version) },
    spec: { template: { chart } },
  };
  return patch(shipperKinds.application, application, changes, {
    reason: `resolve chart ${chart.name} to ${chart.version}`,
  });
}

function createRelease(application: Application, hash: string, { lineage }: Observed): Write[] {
  const { metadata, spec } = application;
  const iterations = lineage.all
    .filter((release) => release.metadata.labels?.[shipperLabels.hash] === hash)
    .map((release) => wholeNumber(release.metadata.annotations?.[releaseAnnotations.iteration]) ?? 0);
  const iteration = Math.max(-1, ...iterations) + 1;
  const name = fitName(metadata.name, `-${hash}-${iteration}`, 'helm');
  // These two mean something else on the objects in a member, which get all of a Release's labels.
  const reserved: string[] = [shipperLabels.ownedBy, shipperLabels.traffic];
  const inherited = Object.entries(metadata.labels ?? {}).filter(([key]) => !reserved.includes(key));
  const release = {
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: {
        ...Object.fromEntries(inherited),
        [shipperLabels.application]: metadata.name,
        [shipperLabels.release]: name,
        [shipperLabels.hash]: hash,
      },
      annotations: {
        [releaseAnnotations.generation]: String((lineage.versions.at(-1)?.generation ?? -1) + 1),
        [releaseAnnotations.iteration]: String(iteration),
        [OVERRIDE_ANNOTATION]: overridesOf(application).sort().join(),
      },
      ownerReferences: [ownerReference(shipperKinds.application, application)],
      finalizers: [UNRECORDED_FINALIZER],
    },
    spec: { targetStep: 0, environment: spec.template },
  };
  const { chart } = spec.template;
  const message = `Created ${name}, from chart ${chart.name} ${chart.version}`;
  const events = [eventAbout(shipperKinds.application, application, { reason: 'ReleaseCreated', message })];
  return create(shipperKinds.release, release, { reason: `create Release ${name}`, events });
}

function prune({ spec }: Application, versions: TargetedRelease[]): Write[] {
  const limit = Math.min(Math.max(spec.revisionHistoryLimit ?? HISTORY.usual, HISTORY.least), HISTORY.most);
  const older = versions.slice(0, -1);
  const kept = older.filter(({ isComplete }) => isComplete).slice(-limit);
  return older
    .filter((version) => !kept.includes(version))
    .flatMap(({ name, release, isComplete }) => {
      const why = isComplete ? `beyond the history of ${limit}` : 'replaced before it was complete';
      return remove(shipperKinds.release, release, { reason: `delete ${name}, which is ${why}` });
    });
}
