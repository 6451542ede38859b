import type { TableSpec } from '../../infra/local/template.ts';

export const stateTable: TableSpec = {
  TableName: 'state',
  BillingMode: 'PAY_PER_REQUEST',
  KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
  AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
};
