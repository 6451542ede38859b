import { Template } from 'aws-cdk-lib/assertions';
import { App, Stack } from 'aws-cdk-lib/core';
import { WEBHOOK_SECRET_VARIABLE } from '../../shared/install/webhook-secret.ts';
import { build } from '../build.ts';
import { Towpath } from './towpath.ts';

let template: Template;
beforeAll(async () => {
  await build();
  const stack = new Stack(new App({ builtinCloudFormationValidation: false }), 'Test');
  new Towpath(stack, 'Towpath', { clusterName: 'shop', intake: 'webhook' });
  template = Template.fromStack(stack);
});

const all = (type: string) => Object.values(template.findResources(type)).map(({ Properties }) => Properties);
const functionNamed = (name: string) =>
  all('AWS::Lambda::Function').find(({ Description }) => Description === `Towpath ${name}`);

it('has a public URL with both of the permissions that it needs', () => {
  expect(all('AWS::Lambda::Url')).toMatchObject([{ AuthType: 'NONE' }]);
  expect(all('AWS::Lambda::Permission').filter(({ Principal }) => Principal === '*')).toMatchObject([
    { Action: 'lambda:InvokeFunctionUrl', FunctionUrlAuthType: 'NONE' },
    { Action: 'lambda:InvokeFunction', InvokedViaFunctionUrl: true },
  ]);
});

it('generates the path, and resolves it only into the environments of the webhook and the installer', () => {
  expect(all('AWS::SecretsManager::Secret')).toMatchObject([
    { GenerateSecretString: { PasswordLength: 48 } },
  ]);
  for (const name of ['webhook', 'installer']) {
    const reference = functionNamed(name).Environment.Variables[WEBHOOK_SECRET_VARIABLE];
    expect(JSON.stringify(reference)).toContain('{{resolve:secretsmanager:');
  }
  expect(JSON.stringify(template.toJSON()).match(/\{\{resolve:/g)).toHaveLength(2);
});

it('lets the function send keys and write its log, and no more', () => {
  const [role] = functionNamed('webhook').Role['Fn::GetAtt'];
  const statements = all('AWS::IAM::Policy')
    .filter(({ Roles }) => Roles[0].Ref === role)
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

  expect(new Set(statements.flatMap(({ Action }) => Action))).toEqual(
    new Set(['logs:CreateLogStream', 'logs:PutLogEvents', 'sqs:SendMessage']),
  );
  expect(JSON.stringify(all('AWS::EKS::AccessEntry'))).not.toContain(role);
});

it('has no watcher, and schedules nothing but the resync', () => {
  expect(functionNamed('watcher')).toBeUndefined();
  expect(all('AWS::Scheduler::Schedule')).toMatchObject([{ ScheduleExpression: 'rate(15 minutes)' }]);
});
