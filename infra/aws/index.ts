// What `import … from 'towpath'` gives.
export type { Intake, Outbound, Scope } from '../../shared/runtime/choices.ts';
export type * from './props.ts';
export { Towpath } from './towpath.ts';
