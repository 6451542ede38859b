import type { Template } from 'aws-cdk-lib/assertions';

export const propertiesOf = (template: Template, type: string): any[] =>
  Object.values(template.findResources(`AWS::${type}`)).map(({ Properties }) => Properties);

/** Every series outside AWS's own that an alarm or the dashboard names. Functions have their sandbox names. */
export function seriesIn(template: Template) {
  const { Resources } = template.toJSON();
  const text = (part: any): string =>
    typeof part === 'string'
      ? part
      : (Resources[part.Ref]?.Properties.Environment?.Variables.POWERTOOLS_SERVICE_NAME ?? '');

  const ofAlarms = propertiesOf(template, 'CloudWatch::Alarm')
    .flatMap((alarm) => alarm.Metrics?.flatMap((query: any) => query.MetricStat?.Metric ?? []) ?? alarm)
    .map(({ Namespace, MetricName, Dimensions }) => ({
      namespace: Namespace,
      name: MetricName,
      dimensions: Object.fromEntries(Dimensions.map(({ Name, Value }: any) => [Name, text(Value)])),
    }));

  const [{ DashboardBody }] = propertiesOf(template, 'CloudWatch::Dashboard');
  const ofGraphs = JSON.parse(DashboardBody['Fn::Join'][1].map(text).join(''))
    .widgets.flatMap(({ properties }: any) => properties.metrics ?? [])
    .map((line: unknown[]) => {
      // After these two come the dimensions, as name and value in turn, and then options.
      const [namespace, name, ...rest] = line.filter((part) => typeof part === 'string');
      const pairs = rest.flatMap((part, index) => (index % 2 === 0 ? [[part, rest[index + 1]]] : []));
      return { namespace, name, dimensions: Object.fromEntries(pairs) };
    });

  return [...ofAlarms, ...ofGraphs].filter(({ namespace }) => !namespace.startsWith('AWS/'));
}
