import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Duration } from 'aws-cdk-lib/core';
import type { Functions, TowpathFunction } from './function.ts';
import { invokeEvery } from './schedule.ts';

/** A watcher outlives its period by a minute, which is how late a schedule may fire. */
const WATCHER_PERIOD = Duration.minutes(5);
const WATCHER_TIMEOUT = Duration.minutes(6);
const RESYNC_TIMEOUT = Duration.minutes(5);
const MAX_RESYNC_SPREAD = Duration.minutes(10);

export function addWatcher(functions: Functions, queueArns: string[], table: ITable): TowpathFunction {
  // It is billed around the clock, so it is the smallest.
  const watcher = functions.add('watcher', { timeout: WATCHER_TIMEOUT, memorySize: 256 });
  watcher.allow(['sqs:SendMessage'], queueArns);
  watcher.allow(['dynamodb:GetItem', 'dynamodb:PutItem'], [table.tableArn]);
  invokeEvery(WATCHER_PERIOD, watcher);
  return watcher;
}

export function addResync(functions: Functions, queueArns: string[], period: Duration): TowpathFunction {
  const resync = functions.add('resync', { timeout: RESYNC_TIMEOUT, memorySize: 512 });
  resync.allow(['sqs:SendMessage'], queueArns);
  // One round's keys have all arrived before the next round starts.
  const spreadSeconds = Math.min((period.toSeconds() * 2) / 3, MAX_RESYNC_SPREAD.toSeconds());
  invokeEvery(period, resync, { spreadSeconds });
  return resync;
}
