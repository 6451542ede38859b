import { hash } from 'node:crypto';
import type { KubeObject } from '../kube/object.ts';

const MARK_LENGTH = 10;

/** Stands for one exact version of one object, in a message or a row. A stored format. */
export const markOf = ({ metadata: { uid, resourceVersion } }: KubeObject): string =>
  hash('sha256', `${uid} ${resourceVersion}`, 'base64url').slice(0, MARK_LENGTH);
