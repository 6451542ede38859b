import which from 'which';
import { renderChart, resolveVersion } from '../../../lambdas/release/charts/index.ts';
import { prepareInstall } from '../../../lambdas/release/charts/prepare.ts';
import { releaseControllerWith } from '../../../lambdas/release/controller.ts';
import type { Charts } from '../../../lambdas/release/observe.ts';
import { rulesOf, wavesOf } from '../../../lambdas/release/strategy/annotations.ts';
import { applicationSchema } from '../../../shared/api/shipper/application.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import { HELM_VARIABLE } from '../../../shared/plan/settings.ts';
import type { Finding, Reach, Surroundings } from '../api.ts';

/** As when a repository is down: the planner goes on with all that needs no chart, such as moving traffic. */
const unavailable = (message: string) =>
  Promise.resolve({ ok: false, reason: 'ChartFetchFailure', message, isPassing: true } as const);

function chartsFor({ isOffline }: Reach): Charts {
  const notFetched = () => unavailable('no chart is fetched for files');
  if (isOffline) return { resolveVersion: notFetched, renderChart: notFetched };
  const helm = process.env[HELM_VARIABLE] ?? which.sync('helm', { nothrow: true });
  if (!helm)
    return {
      resolveVersion,
      renderChart: () => unavailable('the towpath command found no helm on its PATH'),
    };
  process.env[HELM_VARIABLE] = helm;
  return { resolveVersion, renderChart };
}

export const controllerFor = (reach: Reach) => releaseControllerWith(chartsFor(reach));

/** The planner renders a chart only when it must install it, and one written for Helm 2 may no longer render. */
export async function review(kind: Kind, object: KubeObject, surroundings: Surroundings): Promise<Finding[]> {
  const template =
    kind === shipperKinds.application && applicationSchema.safeParse(object).data?.spec.template;
  if (!template) return [];
  const { settings } = surroundings;
  const { name, namespace = '', labels } = object.metadata;
  const release = `${name}-00000000-0`;
  const { chart, values } = template;
  const rendered = await chartsFor(surroundings).renderChart(
    { chart, values, releaseName: release, namespace },
    settings,
  );
  const installation = { application: name, release, namespace, labels, chartScope: settings.chartScope };

  const findings = [
    rulesOf(object),
    wavesOf(object),
    ...(rendered.ok ? [prepareInstall(rendered.value, installation)] : []),
  ].flatMap((each): Finding[] => (each.ok ? [] : [{ level: 'problem', message: each.problem }]));
  if (rendered.ok) return findings;
  const message = rendered.isPassing ? `Its chart was not rendered: ${rendered.message}` : rendered.message;
  return [...findings, { level: rendered.isPassing ? 'unchecked' : 'problem', message }];
}
