import { NOTIFICATION_CONFIG_MAP } from '../../shared/api/argo/notifications.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { APIS, deployed } from '../../test/simulation/policy/drivers.ts';
import { setupData } from '../../test/support/notifications.ts';
import { towpath } from '../../test/support/operator.ts';

describe.each(APIS)('under the $name controller', (api) => {
  async function heldWith(keys: object) {
    const { world, office, release } = await deployed(api);
    const metadata = { namespace: 'argo-rollouts', name: NOTIFICATION_CONFIG_MAP };
    world.store.create(kinds.configMap, {
      metadata,
      data: setupData({ 'service.slack': { token: '$token' }, ...keys }),
    });
    office.decree('sale', { freeze: { seconds: 86_400, reason: 'The sale' } });
    await release('v2');
    return (words: string) => towpath(world, `${words} -n ${api.namespace}`);
  }

  it('notify --dry-run shows the default message, whose command works', async () => {
    const ask = await heldWith({
      subscriptions: [{ recipients: ['slack:ops'], triggers: ['on-release-held'] }],
    });
    const { code, json } = await ask(`notify --dry-run ${api.title} -o json`);
    const { text } = json.messages[0].content.message;

    expect([code, text]).toEqual([
      0,
      expect.stringMatching(/ is held\n[^]*Why: frozen by .*The sale.*\nLifted by: the end of the freeze/),
    ]);
    expect((await ask(/towpath (explain \S+)/.exec(text)![1]!)).out).toContain('The sale');
    expect((await ask(`notify --dry-run ${api.title}`)).out).toMatch(
      /^on-release-held to slack "ops"\n {2}\{/,
    );
  });

  it('notify and check say what could not be sent', async () => {
    const ask = await heldWith({
      subscriptions: [{ recipients: ['slack:ops'], triggers: ['on-release-held', 'on-typo'] }],
      'trigger.on-release-held': [{ send: ['t'] }],
      'template.t': { slack: { blocks: '[{{ .release.name }}]' } },
    });
    expect(await ask(`notify --dry-run ${api.title}`)).toMatchObject({
      code: 2,
      out: expect.stringContaining('blocks: is not JSON'),
    });
    expect((await ask('check -o json')).json.objects.flatMap(({ findings }) => findings)).toEqual(
      expect.arrayContaining([
        { level: 'warning', message: expect.stringContaining('blocks: is not JSON') },
        { level: 'warning', message: expect.stringMatching(/^on-typo .*no such trigger/) },
      ]),
    );
  });
});
