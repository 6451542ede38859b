export { type Blockage, blockageOf, freezeOf, overridesOf, qualifiedName } from './blockage.ts';
export { blockAccess, BLOCKS_CONTROLLER, blockUpkeep, blockWatch } from './catalog.ts';
export { readFreeze } from './freeze.ts';
export { readBlocks } from './read.ts';
