import { findPrograms } from '../../infra/local/programs.ts';

// Prints the path of the Node that Lambda has. The tests and the simulation run on it, in half the time of Node 20.
console.log((await findPrograms(['node'])).node);
