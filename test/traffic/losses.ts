import { readFile } from 'node:fs/promises';
import type { LoadAnswer } from '../../infra/local/traefik/load.ts';
import type { Timeline } from './timeline.ts';

/** Failed requests that have one cause. */
export interface Loss {
  cause: string;
  /** They went to a pod that was deleted as a version with traffic shrank, which a Deployment would lose too. */
  isFromShrinking: boolean;
  count: number;
  /** When the first and the last were sent. */
  from: number;
  to: number;
}

/** From Traefik's log: for the path of each failed request, the address of the last pod that it tried. */
export async function addressesTried(failureLog: string): Promise<Map<string, string | undefined>> {
  const lines = (await readFile(failureLog, 'utf8')).split('\n').filter(Boolean);
  return new Map(
    lines
      .map((line) => JSON.parse(line))
      .map(({ RequestPath, ServiceAddr }) => [RequestPath, ServiceAddr?.split(':')[0]]),
  );
}

function causeOf(
  { status, path }: LoadAnswer,
  tried: Map<string, string | undefined>,
  { deletions }: Timeline,
) {
  const address = tried.get(path);
  if (!address) return { cause: `${status}, with no pod tried`, isFromShrinking: false };
  const deletion = deletions.get(address);
  if (!deletion) return { cause: `${status} for ${address}, which was not deleted`, isFromShrinking: false };
  const { pod, version, isShrinking } = deletion;
  const why = isShrinking ? `as ${version} shrank` : `with the last of ${version}, or after its share`;
  return { cause: `${status} for ${pod}, deleted ${why}`, isFromShrinking: isShrinking };
}

export function lossesOf(
  failures: LoadAnswer[],
  tried: Map<string, string | undefined>,
  timeline: Timeline,
): Loss[] {
  const losses: Loss[] = [];
  for (const failure of failures.toSorted((a, b) => a.sentAt - b.sentAt)) {
    const { cause, isFromShrinking } = causeOf(failure, tried, timeline);
    const { sentAt } = failure;
    const loss = losses.findLast((each) => each.cause === cause && sentAt - each.to < 2000);
    if (loss) Object.assign(loss, { count: loss.count + 1, to: sentAt });
    else losses.push({ cause, isFromShrinking, count: 1, from: sentAt, to: sentAt });
  }
  return losses;
}
