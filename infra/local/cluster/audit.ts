import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** One request, as the API server's audit log records it. */
export interface AuditEvent {
  auditID: string;
  verb: string;
  requestURI: string;
  requestReceivedTimestamp: string;
  user: { username: string; groups?: string[] };
  userAgent?: string;
  /** Absent for paths that are not resources, such as /version. */
  objectRef?: {
    apiGroup?: string;
    resource: string;
    subresource?: string;
    namespace?: string;
    name?: string;
  };
  responseStatus?: { code: number; message?: string };
}

const LOG = 'audit.log';

/** Resolves to the API server's flags. */
export async function enableAudit(directory: string): Promise<string[]> {
  const policy = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: [{ level: 'None', users: ['system:apiserver'] }, { level: 'Metadata' }],
  };
  await writeFile(join(directory, 'audit-policy.json'), JSON.stringify(policy));
  // The size is in megabytes. Rotation would hide earlier requests from `readAudit`.
  return ['--audit-policy-file=audit-policy.json', `--audit-log-path=${LOG}`, '--audit-log-maxsize=100000'];
}

/** `containing` spares parsing the lines that lack it. */
export async function readAudit(directory: string, containing = ''): Promise<AuditEvent[]> {
  // What follows the last newline is still being written.
  const lines = (await readFile(join(directory, LOG), 'utf8')).split('\n').slice(0, -1);
  const events = lines
    .filter((line) => line.includes(containing))
    .map((line) => JSON.parse(line) as AuditEvent);
  // A watch is logged when it starts and again when it ends.
  return [...new Map(events.map((event) => [event.auditID, event])).values()];
}
