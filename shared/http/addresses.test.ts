import { addressProblem } from './addresses.ts';

const deployed = (address: string) => addressProblem(address, { allowLoopback: false });
const local = (address: string) => addressProblem(address, { allowLoopback: true });

it.each([
  '127.0.0.1',
  '127.255.0.9',
  '0.0.0.0',
  '::1',
  '::',
  '0:0:0:0:0:0:0:1',
  '::ffff:127.0.0.1',
  '::ffff:7f00:1',
  '::127.0.0.1',
  '64:ff9b::7f00:1',
])('%s is loopback: refused when deployed, allowed locally', (address) => {
  expect(deployed(address)).toContain('is a loopback address');
  expect(local(address)).toBeUndefined();
});

it.each([
  '169.254.169.254',
  '169.254.170.23',
  '169.254.100.1',
  '::ffff:169.254.169.254',
  '::ffff:a9fe:a9fe',
  '::ffff:0:a9fe:a9fe',
  '64:ff9b::a9fe:a9fe',
  'fe80::1',
  'FEBF::1',
  'fe80::1%eth0',
  'fd00:ec2::254',
  'fd00:ec2::23',
])('%s is link-local or metadata: refused everywhere', (address) => {
  expect(deployed(address)).toContain('never allowed');
  expect(local(address)).toContain('never allowed');
});

it.each([
  '10.0.3.7',
  '192.168.1.1',
  '169.253.255.255',
  '128.0.0.1',
  '::ffff:10.0.3.7',
  'fd12::1',
  '2001:db8::1',
])('%s is allowed, since metrics servers are often private', (address) =>
  expect(deployed(address)).toBeUndefined(),
);

it.each(['', 'localhost', '2130706433'])('refuses %j, which is not an address', (text) => {
  expect(local(text)).toContain('is not an IP address');
});
