import { join } from 'node:path';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { type Duration, RemovalPolicy } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';

export interface TowpathFunctionProps {
  /** Its folder under `lambdas`. */
  name: string;
  /** The build to take its code from. */
  bundles: string;
  timeout: Duration;
  memorySize: number;
  environment: Record<string, string>;
}

/** One function with a role and a log group of its own. The role starts with no right but to write that log. */
export class TowpathFunction extends Construct {
  readonly function: lambda.Function;

  constructor(scope: Construct, id: string, props: TowpathFunctionProps) {
    super(scope, id);
    const { name, bundles, timeout, memorySize, environment } = props;
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.function = new lambda.Function(this, 'Function', {
      description: `Towpath ${name}`,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(join(bundles, name)),
      handler: 'index.handler',
      role: new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') }),
      logGroup,
      timeout,
      memorySize,
      environment: { ...environment, POWERTOOLS_SERVICE_NAME: name },
      // Timers are messages that a function sends to its own queue. Lambda would cut that chain at about 16.
      recursiveLoop: lambda.RecursiveLoop.ALLOW,
    });
    logGroup.grantWrite(this.function);
  }

  allow(actions: string[], resources: string[]): void {
    this.function.addToRolePolicy(new PolicyStatement({ actions, resources }));
  }
}
