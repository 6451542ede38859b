import { BlockList, isIP } from 'node:net';
import { addressProblem } from '../../shared/http/addresses.ts';
import { routeTo } from '../../shared/http/route.ts';
import type { Finding, Surroundings } from './api.ts';

const OVERRIDE = 'Map it to an address that Lambda can reach, in outbound.overrides';

const PRIVATE = new BlockList();
PRIVATE.addSubnet('10.0.0.0', 8);
PRIVATE.addSubnet('100.64.0.0', 10);
PRIVATE.addSubnet('172.16.0.0', 12);
PRIVATE.addSubnet('192.168.0.0', 16);

/** Judges by the name alone: nothing is looked up in DNS, or dialled. */
export async function reviewAddress(
  address: string,
  signsIn: boolean,
  { reads, settings }: Surroundings,
): Promise<Finding | undefined> {
  const [origin = ''] = /^[^/]*(\/\/[^/?#]*)?/.exec(address) ?? [];
  if (origin.includes('{{')) return { level: 'unchecked', message: 'its address comes from an argument' };
  if (!/^https?:/i.test(origin) || !URL.canParse(origin))
    return { level: 'problem', message: 'its address is not an http or https URL' };

  const url = new URL(origin);
  const route = await routeTo(url, reads, settings).catch((error: Error) => error);
  if (route instanceof Error) return { level: 'problem', message: route.message };
  if (route.via === 'override') return undefined;
  if (route.via === 'proxy') {
    const message = `${url.origin} is reached through the API server's service proxy`;
    return signsIn
      ? { level: 'problem', message: `${message}, which cannot carry its credentials`, fix: OVERRIDE }
      : { level: 'ok', message: `${message}, so the control plane must be able to reach that port` };
  }

  const host = url.hostname.replace(/^\[|\]$/g, '').replace(/^localhost$/, '127.0.0.1');
  const refusal = isIP(host) ? addressProblem(host, { allowLoopback: false }) : undefined;
  if (refusal) return { level: 'problem', message: refusal, fix: OVERRIDE };
  if (isIP(host) ? PRIVATE.check(host) : /\.(local|internal)$/.test(host))
    return {
      level: 'warning',
      message: `${url.origin} is a private address`,
      fix: 'Deploy in its VPC with the network prop, or map it in outbound.overrides',
    };
  if (!isIP(host) && (!host.includes('.') || (url.port && host.split('.').length === 2)))
    return {
      level: 'warning',
      message: `${url.origin} looks like a Service, and none of that name was found`,
      fix: 'Write it as name.namespace.svc, or map it in outbound.overrides',
    };
  return undefined;
}
