import { z } from 'zod';
import { localAws } from './local-aws.ts';

/** One call, in IAM's terms. */
export interface AwsCall {
  action: string;
  resource: string;
  /** The values of condition keys. */
  context?: Record<string, string>;
}

export type Statement = z.infer<typeof statementSchema>;

const oneOrMore = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
/** Strict, so that `NotAction` or another operator is an error here and not a wrong answer. */
const statementSchema = z.strictObject({
  Sid: z.string().optional(),
  Effect: z.enum(['Allow', 'Deny']),
  Action: oneOrMore,
  Resource: oneOrMore,
  Condition: z.partialRecord(z.enum(['StringEquals', 'ArnLike']), z.record(z.string(), oneOrMore)).optional(),
});
const roleOfSchema = z.object({ Role: z.object({ 'Fn::GetAtt': z.array(z.string()) }) });
const policySchema = z.object({
  Roles: z.array(z.object({ Ref: z.string() })),
  PolicyDocument: z.object({ Statement: z.array(z.unknown()) }),
});

type Resources = Record<string, { Type: string; Properties?: unknown }>;

export const arnIn = (service: string, resource: string, region = localAws.region): string =>
  `arn:aws:${service}:${region}:${localAws.accountId}:${resource}`;

/** The statements attached to a function's role, with the ARNs that its resources have on this machine. */
export function readPolicy(resources: Resources, functionId: string): Statement[] {
  const [role] = roleOfSchema.parse(resources[functionId]?.Properties).Role['Fn::GetAtt'];
  return Object.values(resources)
    .filter(({ Type }) => Type === 'AWS::IAM::Policy')
    .map(({ Properties }) => policySchema.parse(Properties))
    .filter(({ Roles }) => Roles.some(({ Ref }) => Ref === role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .map((statement) => statementSchema.parse(evaluate(statement, resources)));
}

const PSEUDO_PARAMETERS: Record<string, string> = {
  'AWS::Partition': 'aws',
  'AWS::Region': localAws.region,
  'AWS::AccountId': localAws.accountId,
};

/** A resource that is not embedded is left as its logical id, which matches no call. */
function evaluate(value: unknown, resources: Resources): unknown {
  return JSON.parse(JSON.stringify(value), (_name, node: Intrinsic | null) => {
    if (node?.Ref) return PSEUDO_PARAMETERS[node.Ref] ?? node.Ref;
    if (node?.['Fn::Join']) return node['Fn::Join'][1].join(node['Fn::Join'][0]);
    if (!node?.['Fn::GetAtt']) return node;
    const [id] = node['Fn::GetAtt'];
    const type = resources[id]?.Type;
    if (type === 'AWS::SQS::Queue') return arnIn('sqs', id);
    return type === 'AWS::DynamoDB::Table' ? arnIn('dynamodb', `table/${id}`) : id;
  });
}

interface Intrinsic {
  Ref?: string;
  'Fn::Join'?: [separator: string, parts: string[]];
  'Fn::GetAtt'?: [id: string, attribute: string];
}

/** IAM's rule: some statement must allow the call, and none may deny it. */
export function allows(policy: Statement[], { action, resource, context = {} }: AwsCall): boolean {
  const holds = (tests: Record<string, string[]> = {}, fits: typeof matches) =>
    Object.entries(tests).every(([key, values]) => {
      const actual = context[key];
      return actual !== undefined && values.some((value) => fits(value, actual));
    });
  const effects = policy
    .filter(({ Action }) => Action.some((pattern) => matches(pattern.toLowerCase(), action.toLowerCase())))
    .filter(({ Resource }) => Resource.some((pattern) => matches(pattern, resource)))
    .filter(({ Condition }) => holds(Condition?.StringEquals, (value, actual) => value === actual))
    .filter(({ Condition }) => holds(Condition?.ArnLike, matches))
    .map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}

function matches(pattern: string, text: string): boolean {
  const expression = pattern.replace(/\W/g, (sign) => ({ '*': '.*', '?': '.' })[sign] ?? `\\${sign}`);
  return new RegExp(`^${expression}$`).test(text);
}
