export { type Blockage, blockageOf, overridesOf, qualifiedName } from './blockage.ts';
export { blockAccess, blockWatch } from './catalog.ts';
export { readBlocks } from './read.ts';
