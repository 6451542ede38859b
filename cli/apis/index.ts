import type { Api, Subject } from './api.ts';
import { argo } from './argo/index.ts';

/** Every API. A new one is an entry here and a folder beside this file. */
export const apis: Api[] = [argo];

export const subjects: Subject[] = apis.flatMap((api) => api.subjects);
