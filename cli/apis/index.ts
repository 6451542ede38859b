import type { Api, Subject } from './api.ts';
import { argo } from './argo/index.ts';
import { kusionstack } from './kusionstack/index.ts';
import { numaplane } from './numaplane/index.ts';
import { shipper } from './shipper/index.ts';
import { towpath } from './towpath.ts';

/** Every API. A new one is an entry here and a folder beside this file. */
export const apis: Api[] = [argo, shipper, kusionstack, numaplane, towpath];

export const subjects: Subject[] = apis.flatMap((api) => api.subjects);
