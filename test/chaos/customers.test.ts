import { judgeLosses } from './customers.ts';

const lostAt = (sentAt: number, status: number) => ({ namespace: 'shop', path: '/', sentAt, status });

it('takes a lost request for a broken promise, unless Traefik was cut off from the API server', () => {
  const lost = [lostAt(999, 404), lostAt(2000, 502), lostAt(5001, 503)];

  expect(judgeLosses(lost, [{ from: 1000, to: 5000 }])).toEqual({
    problems: ['In shop: No request is lost: 2 got 404, 503, from 00:00:00.999 to 00:00:05.001 UTC'],
    lostInBlackouts: 1,
    blackoutSeconds: 4,
  });
});
