import { masker } from './mask.ts';
import { clip } from './storage.ts';

const secret = 'hunter2 "K9/zq&x=7Lm';
const mask = masker([`${secret}\n`]);

describe('masking', () => {
  it.each([
    secret,
    secret.toLowerCase(),
    secret.slice(0, 9),
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    encodeURIComponent(secret.replace('"', '\\"')),
    new URLSearchParams({ q: secret }).toString().slice(2),
  ])('hides %s', (form) => {
    expect(mask(`got <${form}> back`)).toBe('got <*****> back');
  });

  it.each(['me:', 'you:', 'them:'])('hides base64 after %s', (user) => {
    expect(mask(btoa(user + secret))).toMatch(/^.{4,7}\*{5}.{0,3}$/);
  });

  it('hides a short secret, and nothing for an empty one', () => {
    expect(masker(['pin42', ''])('the pin is pin42')).toBe('the pin is *****');
  });

  it('leaves no start of a secret where text is cut', () => {
    expect(clip(`${'x'.repeat(1020)}${secret} and more`, mask)).toMatch(/x\*{3}…$/);
  });
});
