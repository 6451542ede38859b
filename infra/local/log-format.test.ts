import { formatLog } from './log-format.ts';

const line = (message: string, fields = {}) =>
  formatLog({ time: new Date(2026, 0, 1, 12, 4, 31), level: 'INFO', function: 'rollout', message, fields });

it('shows the message and its own fields, without what only CloudWatch needs', () => {
  const fields = {
    service: 'rollout',
    function_arn: 'arn',
    cold_start: true,
    key: 'a/b',
    cause: 'no luck',
    n: 2,
  };

  expect(line('reconciled', fields)).toBe('12:04:31 INFO  rollout  reconciled  key=a/b cause="no luck" n=2');
});

it('lets no text from the cluster move the cursor, set the title or start a line', () => {
  const text = 'a\u001b[2Jb\u001b]0;title\u0007c\r\ntowpath is ready\u009b1m\u202e';

  const shown = line(text, { cause: text, writes: [text], bare: '\u001bc\u0008' });

  expect(shown).toMatch(/^[ -~]+$/);
  expect(shown).toContain('abc towpath is ready');
});
