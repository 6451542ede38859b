import { z } from 'zod';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/**
 * The OpenAPI schema for a CRD. It keeps types, required fields and Kubernetes extensions. Bounds, patterns and
 * enums are left to the controller, so that the server admits what it would under the upstream project's CRD.
 */
export function structuralSchema(schema: z.ZodType): JsonSchema {
  const root = structural(z.toJSONSchema(schema, { unrepresentable: 'any' }));
  return { ...root, required: root.required?.filter((field) => field !== 'metadata') };
}

function structural(node: z.core.JSONSchema._JSONSchema): JsonSchema {
  if (typeof node === 'boolean' || Array.isArray(node.items) || node.$ref) {
    throw new Error(`A CRD cannot express tuples or recursive schemas: ${JSON.stringify(node)}`);
  }
  const result: JsonSchema = Object.fromEntries(
    Object.entries(node).filter(([keyword]) => /^(type|format|description|x-kubernetes-.*)$/.test(keyword)),
  );

  if (node['x-kubernetes-int-or-string']) result.anyOf = [{ type: 'integer' }, { type: 'string' }];
  if (node.items) result.items = structural(node.items);
  if (node.properties) {
    const fields = Object.entries(node.properties);
    result.properties = Object.fromEntries(fields.map(([name, field]) => [name, structural(field)]));
  }
  if (node.required) result.required = node.required;
  if (typeof node.additionalProperties === 'object') {
    const allowsAnything = Object.keys(node.additionalProperties).length === 0;
    if (allowsAnything) result['x-kubernetes-preserve-unknown-fields'] = true;
    else result.additionalProperties = structural(node.additionalProperties);
  }
  return result;
}
