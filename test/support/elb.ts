import { serve } from './http-server.ts';

const ARN = 'arn:aws:elasticloadbalancing:us-east-1:000000000000';
const XMLNS = 'http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/';

/** The weight of each target group, by name. */
type Rule = Record<string, number>;

export interface Account {
  /** The rules of each listener, by the load balancer's name. */
  balancers: Record<string, Rule[][]>;
  groups: Record<string, { resource?: string; targets?: { ip: string; port: number; state: string }[] }>;
  /** The error code with which every call is refused. */
  refusal?: string;
}

export const hostnameOf = (balancer: string) => `${balancer}-1234.us-east-1.elb.amazonaws.com`;
export const groupArn = (name: string) => `${ARN}:targetgroup/${name}/73e2d6bc`;
export const balancerArn = (name: string) => `${ARN}:loadbalancer/app/${name}/50dc6c49`;

/**
 * The Describe calls of ELBv2, in its query protocol. It gives two items to a page whatever was asked, as AWS
 * is free to. Change `account` at any time.
 */
export async function startElb() {
  const account: Account = { balancers: {}, groups: {} };
  const server = await serve(({ body }, response) => {
    const query = new URLSearchParams(body);
    const action = query.get('Action')!;
    const result = account.refusal ?? answer(account, query);
    const [status, root, content] =
      typeof result === 'string'
        ? [400, 'ErrorResponse', { Error: { Type: 'Sender', Code: result, Message: 'refused' } }]
        : [200, `${action}Response`, { [`${action}Result`]: result }];
    response.writeHead(status, { 'content-type': 'text/xml' });
    return response.end(`<${root} xmlns="${XMLNS}">${xml(content)}</${root}>`);
  });
  const actions = () => server.requests.map(({ body }) => new URLSearchParams(body).get('Action'));
  return { ...server, account, actions };
}

/** A result, or an error code. */
function answer({ balancers, groups }: Account, query: URLSearchParams): object | string {
  if (Number(query.get('PageSize')) > 400) return 'ValidationError';
  const page = (field: string, items: object[]) => {
    const start = Number(query.get('Marker'));
    return { [field]: items.slice(start, start + 2), NextMarker: items[start + 2] && start + 2 };
  };
  const partOf = (parameter: string, index: number) => query.get(parameter)!.split('/')[index]!;

  switch (query.get('Action')) {
    case 'DescribeLoadBalancers':
      return page(
        'LoadBalancers',
        Object.keys(balancers).map((name) => ({
          LoadBalancerArn: balancerArn(name),
          LoadBalancerName: name,
          DNSName: hostnameOf(name),
        })),
      );
    case 'DescribeListeners': {
      const name = partOf('LoadBalancerArn', 2);
      const listeners = balancers[name]?.map((_, index) => ({
        ListenerArn: `${ARN}:listener/app/${name}/50dc6c49/${index}`,
      }));
      return listeners ? page('Listeners', listeners) : 'LoadBalancerNotFound';
    }
    case 'DescribeRules': {
      const rules = balancers[partOf('ListenerArn', 2)]![Number(partOf('ListenerArn', 4))]!;
      const fallback = { IsDefault: true, Actions: [{ Type: 'fixed-response' }] };
      return page('Rules', [...rules.map(forwardRule), fallback]);
    }
    case 'DescribeTags': {
      const arns = [...query]
        .filter(([name]) => name.startsWith('ResourceArns.member.'))
        .map(([, arn]) => arn);
      if (arns.length > 20) return 'ValidationError';
      const tagsOf = (Value?: string) => (Value ? [{ Key: 'ingress.k8s.aws/resource', Value }] : []);
      return {
        TagDescriptions: arns.map((arn) => ({
          ResourceArn: arn,
          Tags: tagsOf(groups[arn.split('/')[1]!]?.resource),
        })),
      };
    }
    case 'DescribeTargetHealth': {
      const group = groups[partOf('TargetGroupArn', 1)];
      if (!group) return 'TargetGroupNotFound';
      return {
        TargetHealthDescriptions: (group.targets ?? []).map(({ ip, port, state }) => ({
          Target: { Id: ip, Port: port },
          TargetHealth: { State: state },
        })),
      };
    }
    default:
      return 'InvalidAction';
  }
}

function forwardRule(rule: Rule): object {
  const TargetGroups = Object.entries(rule).map(([name, Weight]) => ({
    TargetGroupArn: groupArn(name),
    Weight,
  }));
  return { IsDefault: false, Actions: [{ Type: 'forward', ForwardConfig: { TargetGroups } }] };
}

function xml(value: any): string {
  if (Array.isArray(value)) return value.map((member) => xml({ member })).join('');
  if (typeof value !== 'object') return String(value);
  return Object.entries(value)
    .filter(([, child]) => child !== undefined)
    .map(([name, child]) => `<${name}>${xml(child)}</${name}>`)
    .join('');
}
