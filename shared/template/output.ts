import { fail } from '../analysis/expr/error.ts';

export const MAX_OUTPUT = 100_000;

const OPENS_JSON = /^\s*(\{\s*"|\[\s*[{["])/;
const FITS_IN_STRING = /^(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*$/u;

/** What a template has written. Where that is JSON, a value inside a string can neither break it nor leave it. */
export class TemplateOutput {
  text = '';
  /** Enough of the beginning to tell JSON by, with no space. */
  #head = '';
  #isInString = false;
  #isAfterBackslash = false;

  addText(text: string): void {
    if (this.text.length + text.length > MAX_OUTPUT) fail(`the output is over ${MAX_OUTPUT} characters`);
    this.text += text;
    if (this.#head.length < 2) this.#head += text.replace(/\s/g, '').slice(0, 2);
    for (const character of text) {
      if (character === '"' && !this.#isAfterBackslash) this.#isInString = !this.#isInString;
      this.#isAfterBackslash = character === '\\' && !this.#isAfterBackslash;
    }
  }

  /** One that the template has escaped already is left as it is. */
  addValue(text: string): void {
    const needsEscapes = this.#isInString && OPENS_JSON.test(this.#head) && !FITS_IN_STRING.test(text);
    this.addText(needsEscapes ? JSON.stringify(text).slice(1, -1) : text);
  }
}
