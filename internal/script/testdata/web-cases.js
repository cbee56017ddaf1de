// Each case must give the same in a workflow as in Node.

/** Gives what a function returns, or the kind of its error. Messages are each engine's own. */
function attempt(f) {
  try {
    return f();
  } catch (error) {
    return [error.name, error instanceof Error, error instanceof DOMException && error.code];
  }
}

const bytes = (...values) => new Uint8Array(values);

const cases = {
  "parts of URLs": () => [
    "https://user:p%40ss@EXAMPLE.com:443/a/../b c/é?q=1 2&r=ü#frag ment", "http://0x7f.1:8080",
    "http://[::ffff:1.2.3.4]/",
    "https://bücher.example/", "https://xn--bcher-kva.example", "https://faß.de", "mailto:a@b.c", "file:///C:/x/../y",
    "http://a_b.example.", " http://a\t.b\\c ", "git+ssh://Host/x", "http://", "nope", "http://a b/", "http://a:99999",
    "http://xn--a.example", "http://a%00b/",
  ].map((text) => attempt(() => {
    const url = new URL(text);
    return [url, url.origin, url.username, url.password, url.host, url.port, url.pathname, url.search, url.hash];
  })),
  "changing a URL": () => {
    const url = new URL("../x?a=1", "https://example.com/p/q/r");
    url.searchParams.append("b", "1 & 2");
    Object.assign(url, { port: 81, hash: "h", protocol: "http" });
    return [url, `${url}`, URL.canParse("x"), url.searchParams instanceof URLSearchParams, URL.name, Object.keys(url)];
  },
  "the error of a bad URL": () => {
    try {
      return new URL("//user:secret@");
    } catch ({ name, message, code, input }) {
      return [name, message, code, input];
    }
  },
  "URLSearchParams": () => {
    const query = new URLSearchParams("?z=%E2%82%AC&a=1+2&a=%zz&e");
    query.sort();
    return [[...query], query.size, query.getAll("a"), `${query}`, `${new URLSearchParams({ k: "\ud800~*", n: 1 })}`];
  },
  "TextEncoder": () => {
    const into = new Uint8Array(5);
    return [[...new TextEncoder().encode("aé€😀\ud800")], new TextEncoder().encodeInto("aé€", into), [...into]];
  },
  "TextDecoder": () => {
    const stream = new TextDecoder();
    return [
      stream.decode(bytes(0xef, 0xbb, 0xbf, 0xe2, 0x82), { stream: true }), stream.decode(bytes(0xac, 0xff).buffer),
      new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes(0xef, 0xbb, 0xbf)).length,
      attempt(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes(0xff))),
      attempt(() => new TextDecoder("utf-7")), attempt(() => stream.decode("text")),
      ...["utf-16le", "utf-16be", "latin1", "iso-8859-15", "koi8-r", "gbk", "shift_jis", "euc-kr", "big5"]
        .map((label) => [new TextDecoder(label).encoding, new TextDecoder(label).decode(bytes(0xb0, 0xa4))]),
    ];
  },
  "base64": () => [
    ["", "aGk=", "aGk", " a G\nk= ", "/+8=", "aGl=", "a", "aGk==", "aG=", "a-_b", "é", null].map((text) =>
      attempt(() => atob(text))),
    ["", "hi", "\xff\0", "€", 12].map((text) => attempt(() => btoa(text))), attempt(() => atob()),
    atob(btoa("é".repeat(100_000))).length,
  ],
  "structuredClone": () => {
    const value = {
      date: new Date(5), map: new Map([[{ k: 1 }, new Set([2n])]]), pattern: /a/gi, data: new Uint16Array([1, 2]),
      error: new RangeError("m", { cause: 1 }), none: undefined, point: new (class { x = 1; })(), zero: -0,
      ...JSON.parse('{"__proto__": 1}'),
    };
    const copy = structuredClone(Object.assign(value, { self: value }));
    const [[key, set]] = copy.map;
    const buffer = new ArrayBuffer(4);
    return [
      Object.keys(copy), copy.self === copy, copy.date, copy.date instanceof Date, copy.date === value.date, key,
      copy.map instanceof Map, set.has(2n), `${copy.pattern}`, [...copy.data], copy.error instanceof RangeError,
      copy.error.message, copy.error.cause, copy.point, Object.is(copy.zero, -0),
      structuredClone(buffer, { transfer: [buffer] }).byteLength, buffer.byteLength,
      [() => {}, Symbol(), new WeakMap(), Promise.resolve()].map((bad) => attempt(() => structuredClone({ bad }))),
    ];
  },
  "aborting": () => {
    const seen = [], controller = new AbortController(), { signal } = controller;
    const either = AbortSignal.any([AbortSignal.any([signal]), new AbortController().signal]);
    either.onabort = () => seen.push("either");
    signal.addEventListener("abort", (event) => seen.push(event.type, event.target === signal));
    controller.abort();
    controller.abort("again");
    return [
      seen, attempt(() => signal.throwIfAborted()), signal.reason.message, either.reason === signal.reason,
      AbortSignal.any([AbortSignal.abort(null)]).reason, attempt(() => new AbortSignal()), `${signal}`,
      signal instanceof EventTarget, attempt(() => AbortSignal.timeout(-1)), attempt(() => AbortSignal.any([1])),
    ];
  },
  "events": () => {
    const seen = [], target = new (class extends EventTarget {})(), controller = new AbortController();
    target.addEventListener("x", () => seen.push("once"), { once: true });
    target.addEventListener("x", { handleEvent: (event) => event.preventDefault() }, { signal: controller.signal });
    seen.push(target.dispatchEvent(new Event("x", { cancelable: true })));
    controller.abort();
    return [seen, target.dispatchEvent(new Event("x", { cancelable: true }))];
  },
  "DOMException": () => [new DOMException(), new DOMException("m", "TimeoutError")].map((error) =>
    [`${error}`, error.code, error.constructor.name, Object.keys(error), DOMException.ABORT_ERR]),
  "getRandomValues": () => {
    const all = new Uint8Array(4098);
    crypto.getRandomValues(all.subarray(1, -1));
    return [
      new Set(all).size, all[0], all.at(-1), crypto.getRandomValues(new BigUint64Array(1))[0] > 0n,
      [new Float32Array(1), [], new Uint8Array(65_537)].map((bad) => attempt(() => crypto.getRandomValues(bad))),
    ];
  },
  "sorting equal items": () => {
    const comparators = [
      (a, b) => a.n - b.n, (a, b) => (a.n > b.n ? 1 : -1), (a, b) => (a.n < b.n ? -1 : 1), (a, b) => a.n > b.n,
      (a, b) => (a.n > b.n ? -1 : 1), (a) => (a.n === 0 ? -1 : 0), () => -1,
    ];
    let seed = 1;
    return [0, 1, 2, 3, 7, 33, 64, 300].map((length) => {
      const items = Array.from({ length }, (_, id) => ({ id, n: (seed = seed * 48271 % 0x7fffffff) % 5 }));
      return comparators.map((compare) => [
        items.toSorted(compare).map(({ id }) => id), [...items].sort(compare).map(({ id }) => id),
        Uint16Array.from(items.keys()).toSorted((i, j) => compare(items[i], items[j])),
      ].join(" "));
    });
  },
  "sorting odd arrays": () => {
    const rising = (a, b) => a - b, holey = () => Object.assign(Array(6), { 0: 3, 2: undefined, 3: 10, 4: 2 });
    const untouched = [2, 1];
    return [
      [holey().sort(rising), holey().toSorted(rising), holey().sort(), holey().toSorted()].map(Object.entries),
      [].sort.call({ length: 2, 0: 2, 1: 1 }, rising), untouched.toSorted(rising), [...bytes(9, 10, 1).sort(rising)],
      attempt(() => [2n, 1n].sort(rising)), attempt(() => Object.freeze([2, 1]).sort(rising)),
      attempt(() => [].sort(1)), attempt(() => untouched.sort(() => null.x)), untouched,
    ];
  },
  "the rest": () => [
    typeof Symbol.dispose, typeof Symbol.asyncDispose, performance.now() <= performance.now(),
    Object.keys(console).filter((name) => /^[a-z]/.test(name) && !["context", "createTask"].includes(name)).sort(),
  ],
};

export default async function () {
  const results = {};
  for (const [name, run] of Object.entries(cases)) results[name] = await run();
  return results;
}
