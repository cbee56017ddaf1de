// Stands in for these globals in every library. What a library stores on its global object stays private, and it finds
// neither the parts that are still to be loaded nor a workflow's own polyfills of them.

const HIDDEN = [
  "__core-js_shared__", "atob", "btoa", "Buffer", "Event", "EventTarget", "structuredClone", "TextDecoder",
  "TextEncoder",
];

const privateGlobal = /* @__PURE__ */ (() => Object.create(platform.global, {
  ...Object.fromEntries(HIDDEN.map((name) => [name, { value: undefined, writable: true, configurable: true }])),
  DOMException: { get: () => platform.part("exception").DOMException },
}))();

/** Workflows have no shared memory, but whatwg-url reads these getters as it loads. */
class NoSharedArrayBuffer {
  get byteLength() { throw new TypeError("not a SharedArrayBuffer"); }
  get growable() { throw new TypeError("not a SharedArrayBuffer"); }
}

/** core-js makes its private names with Math.random, which would draw from the run's stream. */
export const notRandom = () => 0.5;

export { privateGlobal as globalThis, NoSharedArrayBuffer as SharedArrayBuffer };
