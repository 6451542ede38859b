import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';

/** IPv6 prefixes that carry an IPv4 address in their last 32 bits: mapped, translated, compatible, NAT64. */
const EMBEDDINGS = ['::ffff:', '::ffff:0:', '::', '64:ff9b::'];

function ranges(...subnets: [network: string, bits: number][]): BlockList {
  const list = new BlockList();
  for (const [network, bits] of subnets) {
    const isV6 = isIP(network) === 6;
    list.addSubnet(network, bits, isV6 ? 'ipv6' : 'ipv4');
    for (const prefix of isV6 ? [] : EMBEDDINGS) list.addSubnet(prefix + network, 96 + bits, 'ipv6');
  }
  return list;
}

/** A connection to the unspecified address reaches this host too. Lambda's runtime API is here or link-local. */
const LOOPBACK = ranges(['127.0.0.0', 8], ['0.0.0.0', 8], ['::1', 128], ['::', 128]);
/** Instance metadata, container credentials and EKS Pod Identity, which over IPv6 are under fd00:ec2::. */
const METADATA = ranges(['169.254.0.0', 16], ['fe80::', 10], ['fd00:ec2::', 32]);

export interface AddressRule {
  allowLoopback: boolean;
}

/** Why an IP address may not be dialled, if it may not. */
export function addressProblem(address: string, { allowLoopback }: AddressRule): string | undefined {
  if (isIP(address) === 0) return `${address} is not an IP address`;
  const family = isIP(address) === 6 ? 'ipv6' : 'ipv4';
  if (METADATA.check(address, family)) {
    return `${address} is a link-local or metadata address, which is never allowed`;
  }
  if (LOOPBACK.check(address, family) && !allowLoopback) {
    return `${address} is a loopback address, which is not allowed when deployed`;
  }
  return undefined;
}

/** The addresses of a URL's host, if all may be dialled. Dial these: a second look-up could answer differently. */
export async function checkedAddresses(url: URL, rule: AddressRule): Promise<LookupAddress[]> {
  const found = await lookup(url.hostname.replace(/^\[|\]$/g, ''), { all: true });
  for (const { address } of found) {
    const problem = addressProblem(address, rule);
    if (problem) throw new Error(problem);
  }
  return found;
}
