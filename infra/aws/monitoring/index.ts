import { Alarm, AlarmStatusWidget, Dashboard, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { alarmsFor } from './alarms.ts';
import { graphsFor } from './graphs.ts';
import type { Subjects } from './subjects.ts';

export interface MonitoringProps extends Subjects {
  alarmTopic?: ITopic;
}

/** The alarms and the dashboard. */
export class Monitoring extends Construct {
  constructor(scope: Construct, id: string, { alarmTopic, ...subjects }: MonitoringProps) {
    super(scope, id);
    const alarms = alarmsFor(subjects).map(
      // An idle function or queue reports nothing.
      ({ id, ...spec }) => new Alarm(this, id, { treatMissingData: TreatMissingData.NOT_BREACHING, ...spec }),
    );
    if (alarmTopic) {
      for (const alarm of alarms) {
        alarm.addAlarmAction(new SnsAction(alarmTopic));
        alarm.addOkAction(new SnsAction(alarmTopic));
      }
    }
    new Dashboard(this, 'Dashboard', {
      widgets: [
        [new AlarmStatusWidget({ title: 'Alarms', alarms, width: 24, height: 5 })],
        graphsFor(subjects),
      ],
    });
  }
}
