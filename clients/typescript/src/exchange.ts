import { ConnectionError, refusal } from "./errors.js";

export type Fetch = (request: Request) => Promise<Response>;

/**
 * One request and its answer, given up when the service has been silent for `silence` seconds. Time that the caller
 * spends between two reads does not count. The caller must close it.
 */
export class Exchange {
  readonly #controller = new AbortController();
  readonly #abort = (): void => this.#controller.abort();

  constructor(
    private readonly request: Request,
    private readonly silence: number,
  ) {
    request.signal.addEventListener("abort", this.#abort);
  }

  /** Sends a copy of the request, and gives the answer if it is a success. */
  async send(fetch: Fetch): Promise<Response> {
    this.request.signal.throwIfAborted();
    // Following a redirect would turn a POST into a GET, and take that GET's answer for the POST's.
    const copy = new Request(this.request.clone(), { signal: this.#controller.signal, redirect: "manual" });
    const response = await this.#guard(fetch(copy));
    if (!response.ok) throw refusal(response, await this.text(response));
    return response;
  }

  /** Reads the answer's body as it comes. */
  async *chunks(response: Response): AsyncGenerator<string, void> {
    if (response.body === null) return;
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    try {
      for (let read = await this.#guard(reader.read()); !read.done; read = await this.#guard(reader.read())) {
        yield decoder.decode(read.value, { stream: true });
      }
    } finally {
      // It rejects only if the body is broken already.
      reader.cancel().catch(() => undefined);
    }
  }

  /** Reads the answer's whole body. */
  async text(response: Response): Promise<string> {
    let text = "";
    for await (const chunk of this.chunks(response)) text += chunk;
    return text;
  }

  close(): void {
    this.request.signal.removeEventListener("abort", this.#abort);
    this.#abort();
  }

  // Node holds the link from a signal to its request weakly, so an abort alone may never end the pending step.
  #guard<T>(step: Promise<T>): Promise<T> {
    const { signal } = this.#controller;
    return new Promise<T>((resolve, reject) => {
      const fail = (cause: unknown): void => {
        done();
        const caller = this.request.signal;
        reject(caller.aborted ? caller.reason : new ConnectionError(this.request.url, cause));
      };
      const aborted = (): void => fail(signal.reason);
      const done = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", aborted);
      };
      const timer = setTimeout(
        () => fail(new Error(`silent for ${this.silence} s`)),
        Math.min(this.silence * 1000, 2 ** 31 - 1),
      );
      signal.addEventListener("abort", aborted);
      if (signal.aborted) aborted();
      step.then((value) => {
        done();
        resolve(value);
      }, fail);
    });
  }
}
