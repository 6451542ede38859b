import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

/** No test replaces these. */
const BUILT_INS =
  'Array, Boolean, Error, JSON, Map, Math, Number, Object, Promise, Reflect, Set, String, Symbol';

/** In a VM context, each read of a global calls out to Node. A constant of the same name is read directly. */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    // Jest opens stdin for any module that imports `node:process`, and nothing closes it again.
    process.stdin.unref?.();
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
  }
}
