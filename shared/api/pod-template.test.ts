import { sameTemplate } from './pod-template.ts';

const template = (spec = {}, memory = '1Gi', labels = {}) => ({
  metadata: { labels: { app: 'shop', ...labels } },
  spec: { containers: [{ name: 'web', image: 'shop:v1', resources: { limits: { memory } } }], ...spec },
});

describe('sameTemplate', () => {
  it('takes empty for absent', () => {
    expect(sameTemplate(template({ volumes: [], nodeSelector: {} }), template())).toBe(true);
  });

  it('ignores serviceAccount, which the server fills in from serviceAccountName', () => {
    const named = { serviceAccountName: 'shop' };
    expect(sameTemplate(template({ ...named, serviceAccount: 'old' }), template(named))).toBe(true);
    expect(sameTemplate(template(named), template())).toBe(false);
  });

  it('compares quantities by value', () => {
    expect(sameTemplate(template({}, '1073741824'), template({}, '1Gi'))).toBe(true);
    expect(sameTemplate(template({}, '1G'), template({}, '1Gi'))).toBe(false);
  });

  it('compares labels', () => {
    expect(sameTemplate(template({}, '1Gi', { tier: 'web' }), template())).toBe(false);
  });
});
