import { INSTALLATION_TYPE } from '../../shared/install/resources.ts';
import { WEBHOOK_SECRET_VARIABLE } from '../../shared/install/webhook-secret.ts';
import { stacks, synth } from './synthesized.ts';

const { all, entryOf, functions, statementsOf, template } = stacks.small;

describe('a stack with webhook intake', () => {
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
      const reference = functions[name].Environment.Variables[WEBHOOK_SECRET_VARIABLE];
      expect(JSON.stringify(reference)).toContain('{{resolve:secretsmanager:');
    }
    expect(JSON.stringify(template).match(/\{\{resolve:/g)).toHaveLength(2);
  });

  it('lets the function send keys and write its log, and no more', () => {
    expect(new Set(statementsOf('webhook').flatMap(({ Action }) => Action))).toEqual(
      new Set(['logs:CreateLogStream', 'logs:PutLogEvents', 'sqs:SendMessage']),
    );
    expect(entryOf('webhook')).toBeUndefined();
  });

  it('caps the function if asked, and reserves for no other', () => {
    const stack = synth({ controllers: ['rollout'], intake: 'webhook', concurrency: { webhook: 20 } });
    expect(
      Object.entries<any>(stack.functions).flatMap(([name, fn]) =>
        fn.ReservedConcurrentExecutions ? [[name, fn.ReservedConcurrentExecutions]] : [],
      ),
    ).toEqual([['webhook', 20]]);
  });

  it.each([
    ['eu-central-2', 'webhook', true],
    ['eu-central-2', 'watch', false],
    ['eu-central-1', 'webhook', false],
  ] as const)(
    'in %s, with the intake %s, is warned that it cannot deploy: %s',
    (region, intake, isWarned) => {
      const [{ messages }] = synth({ controllers: ['rollout'], intake }, region).app.synth().stacks;
      expect(JSON.stringify(messages).includes(`no function URLs in ${region}`)).toBe(isWarned);
    },
  );

  it('has no watcher, and schedules nothing but the resync', () => {
    expect(functions.watcher).toBeUndefined();
    expect(all('AWS::Scheduler::Schedule')).toMatchObject([{ ScheduleExpression: 'rate(3 minutes)' }]);
  });
});

describe('holdingWebhook', () => {
  it('adds the URL to a stack that watches, and registers it for holding alone', () => {
    const stack = synth({ controllers: ['batch'], holdingWebhook: true });
    expect(stack.all('AWS::Lambda::Url')).toHaveLength(1);
    const [{ Installation }] = stack.all(INSTALLATION_TYPE);
    expect(Object.keys(Installation).filter((name) => name.endsWith('Url'))).toEqual(['holdingWebhookUrl']);
  });

  it('is refused without the batch controller', () => {
    expect(() => synth({ holdingWebhook: true })).toThrow('add batch to controllers');
  });
});
