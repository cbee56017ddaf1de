// Tells the Go side what it needs to end a run well: which callbacks forEach began, and when a race settles.

import { made } from "./commands.js";
import { define } from "./globals.js";
import { host } from "./host.js";

const EnginePromise = Promise;
const { then } = Promise.prototype;

for (const { prototype } of [Array, Set, Map, Reflect.get(globalThis, "Iterator")]) {
  const engines = prototype.forEach;
  const { forEach } = {
    /**
     * @param {any} callback
     * @param {unknown} [thisArg]
     */
    forEach(callback, thisArg = undefined) {
      if (typeof callback !== "function") return engines.call(this, callback);
      const before = made.commands;
      return engines.call(this, (/** @type {any} */ item, /** @type {any} */ key, /** @type {any} */ all) => {
        const result = callback.call(thisArg, item, key, all);
        if (result !== undefined && result instanceof EnginePromise) host.noteCallback(result, before);
      });
    },
  };
  define(prototype, "forEach", forEach);
}

/** @this {Promise<unknown>} */
function settled() {
  host.raceSettled(this);
}

for (const name of /** @type {const} */ (["race", "any"])) {
  /** @type {(entrants: Iterable<unknown>) => Promise<unknown>} */
  const engines = Promise[name];
  const methods = {
    /** @param {Iterable<unknown>} entrants */
    [name](entrants) {
      const race = engines.call(this, entrants);
      host.watchRace(race, then, settled.bind(race));
      return race;
    },
  };
  define(Promise, name, methods[name]);
}
