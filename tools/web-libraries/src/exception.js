import constants from "core-js-pure/internals/dom-exception-constants.js";

/** It extends Error, which the packaged ones do not, so that it has a stack that names the workflow's line. */
export class DOMException extends Error {
  #name;

  /**
   * @param {string} message
   * @param {string | {name?: string, cause?: unknown}} options
   */
  constructor(message = "", options = "Error") {
    const detailed = typeof options === "object" && options !== null;
    super(`${message}`, detailed ? options : undefined);
    this.#name = `${detailed ? options.name : options}`;
  }

  get name() {
    return this.#name;
  }

  get code() {
    return Object.hasOwn(constants, this.#name) && constants[this.#name].m ? constants[this.#name].c : 0;
  }

  get [Symbol.toStringTag]() {
    return "DOMException";
  }
}

for (const { s: name, c: code } of Object.values(constants)) DOMException[name] = code;
