import type { Operation } from 'rfc6902';
import { z } from 'zod';

const names = z.record(z.string(), z.string());

/** Only metadata is checked. The rest goes as it is to fingerprints, which must bear with invalid objects. */
const objectSchema = z.looseObject({
  metadata: z.looseObject({
    /** Empty while the server has yet to generate one. */
    name: z.string().default(''),
    namespace: z.string().optional(),
    labels: names.optional(),
    annotations: names.optional(),
    ownerReferences: z
      .array(
        z.looseObject({
          apiVersion: z.string(),
          kind: z.string(),
          name: z.string(),
          uid: z.string(),
          controller: z.boolean().optional(),
        }),
      )
      .optional(),
  }),
});

const requestSchema = z.object({
  resource: z.object({ group: z.string(), version: z.string(), resource: z.string() }),
  subResource: z.string().optional(),
  dryRun: z.boolean().optional(),
  /** Null on a delete. */
  object: objectSchema.nullish(),
  /** Null on a create. */
  oldObject: objectSchema.nullish(),
});

const envelopeSchema = z.object({ request: z.looseObject({ uid: z.string().max(128) }) });

export type AdmissionRequest = z.infer<typeof requestSchema>;

/** With a uid, a review can be allowed even if the rest of it makes no sense. */
export function parseReview(body: string): { uid: string; request?: AdmissionRequest } | undefined {
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    return undefined;
  }
  const request = envelopeSchema.safeParse(json).data?.request;
  return request && { uid: request.uid, request: requestSchema.safeParse(request).data };
}

export const allowed = (uid: string, patch: Operation[] = []) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  response: {
    uid,
    allowed: true,
    ...(patch.length > 0 && {
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
    }),
  },
});
