import createClient, { type Client } from "openapi-fetch";
import { ApiError, HandlerFailedError, RunFailedError } from "./errors.js";
import type { Fetch } from "./exchange.js";
import { stringifyJson } from "./json.js";
import type { paths } from "./schema.js";
import { decodeEvent, decodeFeedItem, follow } from "./stream.js";
import { foreignAnswer, isRepeatable, send, type Transport } from "./transport.js";
import type {
  CompareQuery, EventQuery, ForkRequest, RetryRequest, Run, RunEvent, RunQuery, RunSummary, Schemas, StatsQuery,
  UnreadQuery,
} from "./types.js";
import { type FeedItem, hasEnded } from "./types.js";

const DEFAULT_URL = "http://127.0.0.1:8787";
const DEFAULT_RETRY_FOR = 60;
const DEFAULT_TIMEOUT = 30;
/** The seconds that one request waits for a run: less than proxies commonly let a request be silent. */
const WAIT_PER_REQUEST = 25;

export interface ClientOptions {
  /** The service's address, with any path that a proxy puts before `/v1`. The default is `http://127.0.0.1:8787`. */
  url?: string | undefined;
  /** The bearer token. A service started with `--no-auth` needs none. */
  token?: string | undefined;
  /** For how many seconds of unbroken failure a request that is safe to repeat is sent again. The default is 60. */
  retryFor?: number | undefined;
  /** The seconds of silence, beyond any wait, after which such a request counts as failed. The default is 30. */
  timeout?: number | undefined;
  /** Sends the requests, in place of the global `fetch`. */
  fetch?: Fetch | undefined;
}

export interface RequestOptions {
  /** Ends the call, which then throws the signal's reason. It cancels no run. */
  signal?: AbortSignal | undefined;
}

export interface KeyOptions extends RequestOptions {
  /** The `Idempotency-Key`. With one, the request is sent again until it is answered, and takes effect once. */
  key?: string | undefined;
}

export interface ChainOptions extends RequestOptions {
  /** `false` means this run alone. By default, a run that was continued stands for the last run of its chain. */
  follow?: boolean | undefined;
}

export interface FollowOptions extends RequestOptions {
  /** Only events with a greater `seq`. */
  after?: number | undefined;
  /** Only events of these types. */
  types?: RunEvent["type"][] | undefined;
  /** Skips read redaction, if the token may. */
  reveal?: boolean | undefined;
  /** Is told each time that the stream opens, and each time that it breaks or fails to open. */
  onConnection?: ((connected: boolean) => void) | undefined;
}

export interface FeedOptions extends Omit<FollowOptions, "after" | "types"> {
  /** Only the messages after the one with this `id`. */
  after?: string | undefined;
}

/** Gives the body of an answer from `Satay.api`. */
export async function dataOf<Data>(answer: Promise<{ data?: Data; response: Response }>): Promise<NonNullable<Data>> {
  const { data, response } = await answer;
  if (data === undefined || data === null) throw new ApiError(response.status, "HTTPError", "the answer has no body");
  return data;
}

/** A client of one Satay service. Every call throws `ApiError` if refused, and `ConnectionError` if not answered. */
export class Satay {
  /** Every operation of the API, by method and path. It throws, resends and keeps digits as the methods here do. */
  readonly api: Client<paths>;
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #transport: Transport;
  /** For a request that is safe to repeat although it has no key in its headers. */
  readonly #resending: Fetch = (request) => send(this.#transport, request, true);

  constructor(options: ClientOptions = {}) {
    this.#url = (options.url ?? DEFAULT_URL).trim().replace(/\/+$/, "");
    // These are checked here because the errors of `fetch` would quote the password or the token.
    if (!/^https?:\/\/[^?#@/]+(\/[^?#]*)?$/i.test(this.#url)) {
      throw new TypeError(`url must start with http:// or https://, with no password or query, as in ${DEFAULT_URL}`);
    }
    // A token that was read from a file ends with a newline.
    const token = options.token?.trim();
    if (token && /[^ -~]/.test(token)) throw new TypeError("token must be one line of ASCII text");
    this.#headers = token ? { Authorization: `Bearer ${token}` } : {};
    this.#transport = {
      fetch: options.fetch ?? ((request) => fetch(request)),
      retryFor: options.retryFor ?? DEFAULT_RETRY_FOR,
      timeout: options.timeout ?? DEFAULT_TIMEOUT,
    };
    this.api = createClient<paths>({
      baseUrl: this.#url,
      headers: this.#headers,
      bodySerializer: stringifyJson,
      pathSerializer: fillPath,
      fetch: (request) => send(this.#transport, request, isRepeatable(request)),
    });
  }

  /**
   * Starts a run, and resolves once it is on disk. With an `idempotency_key` or a `run_id`, the request is sent again
   * until it is answered, and makes one run. Without, it is sent once. Under the workflow's settings the run may be
   * queued, or be an earlier one that the start has joined.
   */
  start(body: Schemas["StartRunRequest"], { signal }: RequestOptions = {}): Promise<Run> {
    const resending = body.idempotency_key || body.run_id ? { fetch: this.#resending } : {};
    return runOf(this.api.POST("/v1/runs", { body, signal: signal ?? null, ...resending }));
  }

  /** Starts a run, and gives its result as `result` does. */
  async run(body: Schemas["StartRunRequest"], options: RequestOptions = {}): Promise<unknown> {
    return this.result((await this.start(body, options)).run_id, options);
  }

  /** Gives a run as it stands. */
  get(id: string, options: RequestOptions = {}): Promise<Run> {
    return runOf(this.api.GET("/v1/runs/{id}", about(id, options)));
  }

  /** Waits, however long it takes, for the last run of a chain to end, even as failed or cancelled. */
  async wait(id: string, { signal, follow }: ChainOptions = {}): Promise<Run> {
    const params = { path: { id }, query: { wait: WAIT_PER_REQUEST, ...followQuery(follow) } };
    for (;;) {
      const { data, response } = await this.api.GET("/v1/runs/{id}/result", { params, signal: signal ?? null });
      if (data && hasEnded(data)) return data;
      if (response.status !== 202) throw foreignAnswer(response);
    }
  }

  /**
   * Waits for a run and those that continue it, and gives what the last one returned.
   * @throws RunFailedError if that run failed or was cancelled.
   */
  async result(id: string, options: ChainOptions = {}): Promise<unknown> {
    const run = await this.wait(id, options);
    if (run.status !== "completed") throw new RunFailedError(run);
    return run.result;
  }

  /** Cancels a run, or the last that continues it. The status of the answer shows whether the cancel came in time. */
  cancel(id: string, body: Schemas["CancelRunRequest"] = {}, { signal, follow }: ChainOptions = {}): Promise<Run> {
    const request = { params: { path: { id }, query: followQuery(follow) }, body, signal: signal ?? null };
    return runOf(this.api.POST("/v1/runs/{id}/cancel", { ...request, fetch: this.#resending }));
  }

  /** Forks a run that has ended, and gives the new run. For a dry run, call `planFork`. */
  async fork(id: string, body: ForkRequest = {}, options: KeyOptions = {}): Promise<Run> {
    refuseDryRun(body, "planFork");
    return runOf(this.api.POST("/v1/runs/{id}/fork", { ...about(id, options), body, headers: keyHeader(options) }));
  }

  /** Says what `fork` would do, and stores nothing. It gives the source with the plan. */
  planFork(id: string, body: ForkRequest = {}, options: RequestOptions = {}): Promise<Schemas["RunWithPlan"]> {
    const request = { ...about(id, options), body: { ...body, dry_run: true }, fetch: this.#resending };
    return runOf(this.api.POST("/v1/runs/{id}/fork", request));
  }

  /**
   * Goes on from where a run stopped, and gives the new run. Asking again gives the same one. For a dry run, call
   * `planRetry`.
   * @throws ApiError with the `plan`, if the run may have compensated or could only end the same way.
   */
  async retry(id: string, body: RetryRequest = {}, options: RequestOptions = {}): Promise<Run> {
    refuseDryRun(body, "planRetry");
    return runOf(this.api.POST("/v1/runs/{id}/retry", { ...about(id, options), body, fetch: this.#resending }));
  }

  /**
   * Says what `retry` would do, or throws the same refusal, and stores nothing. It gives the source with the plan. If
   * the source has been retried already, it has `retried_as` and no `cut`.
   */
  planRetry(id: string, body: RetryRequest = {}, options: RequestOptions = {}): Promise<Schemas["RunWithPlan"]> {
    const request = { ...about(id, options), body: { ...body, dry_run: true }, fetch: this.#resending };
    return runOf(this.api.POST("/v1/runs/{id}/retry", request));
  }

  /**
   * Retries the runs that `run_ids` names or `filter` matches, or with `dry_run` only plans that. A run that is refused
   * is in the report. The request is sent once, since a resend could take more runs than `limit`.
   */
  retryAll(body: Schemas["RetryRunsRequest"], { signal }: RequestOptions = {}): Promise<Schemas["RetryReport"]> {
    return having("runs", this.api.POST("/v1/retries", { body, signal: signal ?? null }));
  }

  /** Stops a run, or its last successor or retry, from starting anything. */
  pause(id: string, body: Schemas["PauseRunRequest"] = {}, { signal }: RequestOptions = {}): Promise<Run> {
    const request = { params: { path: { id } }, body, signal: signal ?? null };
    return runOf(this.api.POST("/v1/runs/{id}/pause", { ...request, fetch: this.#resending }));
  }

  /** Has a paused run go on with all that was kept for it. */
  resume(id: string, { signal }: RequestOptions = {}): Promise<Run> {
    const request = { params: { path: { id } }, signal: signal ?? null };
    return runOf(this.api.POST("/v1/runs/{id}/resume", { ...request, fetch: this.#resending }));
  }

  /** Moves a live run to other code. If that does not agree with its journal, the code is `IncompatibleCodeError`. */
  upgrade(id: string, body: Schemas["UpgradeRunRequest"] = {}, { signal }: RequestOptions = {}): Promise<Run> {
    const request = { params: { path: { id } }, body, signal: signal ?? null };
    return runOf(this.api.POST("/v1/runs/{id}/upgrade", { ...request, fetch: this.#resending }));
  }

  /** Replays new code against a workflow's stored runs. Nothing is sent or stored. */
  check(
    name: string,
    body: Schemas["CheckWorkflowRequest"],
    { signal }: RequestOptions = {},
  ): Promise<Schemas["CheckReport"]> {
    const request = { params: { path: { name } }, body, signal: signal ?? null };
    return having("runs", this.api.POST("/v1/workflows/{name}/check", request));
  }

  /** Upgrades many runs. It chooses them, reports and is sent as `retryAll` is. */
  upgradeAll(body: Schemas["UpgradeRunsRequest"], { signal }: RequestOptions = {}): Promise<Schemas["ChangeReport"]> {
    return having("runs", this.api.POST("/v1/upgrades", { body, signal: signal ?? null }));
  }

  /** Cancels many runs. It chooses them, reports and is sent as `retryAll` is. */
  cancelAll(body: Schemas["CancelRunsRequest"], { signal }: RequestOptions = {}): Promise<Schemas["ChangeReport"]> {
    return having("runs", this.api.POST("/v1/cancellations", { body, signal: signal ?? null }));
  }

  /** Pauses many runs. It chooses them, reports and is sent as `retryAll` is. */
  pauseAll(body: Schemas["PauseRunsRequest"], { signal }: RequestOptions = {}): Promise<Schemas["ChangeReport"]> {
    return having("runs", this.api.POST("/v1/pauses", { body, signal: signal ?? null }));
  }

  /** Resumes many runs. It chooses them, reports and is sent as `retryAll` is. */
  resumeAll(body: Schemas["ResumeRunsRequest"], { signal }: RequestOptions = {}): Promise<Schemas["ChangeReport"]> {
    return having("runs", this.api.POST("/v1/resumptions", { body, signal: signal ?? null }));
  }

  /** Sends an event to the run `runId`, or without one to whichever run waits for it first. */
  sendEvent(
    body: Schemas["SendEventRequest"],
    options: KeyOptions & { runId?: string | undefined } = {},
  ): Promise<Schemas["EventReceipt"]> {
    const request = { body, headers: keyHeader(options), signal: options.signal ?? null };
    if (options.runId === undefined) return having("repeated", this.api.POST("/v1/events", request));
    const params = { path: { id: options.runId } };
    // Without a wait, the answer is never a reply.
    const answer = this.api.POST("/v1/runs/{id}/events", { ...request, params });
    return having("repeated", answer as Promise<{ data?: Schemas["EventReceipt"]; response: Response }>);
  }

  /** Says what `deploy` would do, and lists every definition that it would refuse. It stores nothing. */
  plan(body: Schemas["PlanRequest"], { signal }: RequestOptions = {}): Promise<Schemas["Plan"]> {
    return having("definitions", this.api.POST("/v1/plan", { body, signal: signal ?? null }));
  }

  /** Stores all of the definitions, or none. */
  deploy(body: Schemas["PlanRequest"], { signal }: RequestOptions = {}): Promise<Schemas["Plan"]> {
    return having("definitions", this.api.POST("/v1/deployments", { body, signal: signal ?? null }));
  }

  /**
   * Sends an event to a run, and gives what its `ctx.onEvent` handler replies, however long that takes. The event is
   * stored once: without a `key`, one is made up.
   * @throws HandlerFailedError if the handler threw, or its run ended meanwhile.
   */
  async ask<Reply = unknown>(id: string, body: Schemas["SendEventRequest"], options: KeyOptions = {}): Promise<Reply> {
    const params = { path: { id }, query: { wait: WAIT_PER_REQUEST } };
    const headers = keyHeader({ key: options.key || newKey() });
    const request = { params, body, headers, signal: options.signal ?? null };
    for (;;) {
      const { data, response } = await this.api.POST("/v1/runs/{id}/events", request);
      if (data && "reply" in data) return data.reply as Reply;
      if (data && "error" in data && data.error) throw new HandlerFailedError(data.error);
      if (response.status !== 202) throw foreignAnswer(response);
    }
  }

  /**
   * Starts or joins a run with an `event`, and gives the run once it has that event's `reply`. If no handler takes the
   * event, it gives the run once that has ended. Without an `idempotency_key` or a `run_id`, a key is made up.
   * @throws HandlerFailedError as `ask` does.
   */
  async startAndAsk<Reply = unknown>(
    start: Schemas["StartRunRequest"] & { event: Schemas["SendEventRequest"] }, { signal }: RequestOptions = {},
  ): Promise<Run & { reply?: Reply }> {
    const body = start.idempotency_key || start.run_id ? start : { ...start, idempotency_key: newKey() };
    const request = { params: { query: { wait: WAIT_PER_REQUEST } }, body, signal: signal ?? null };
    for (;;) {
      const run = await runOf(this.api.POST("/v1/runs", { ...request, fetch: this.#resending }));
      if (run.reply_error) throw new HandlerFailedError(run.reply_error);
      if ("reply" in run || hasEnded(run)) return run as Run & { reply?: Reply };
    }
  }

  /** Sums up the runs that ended in a window of time, by default the last 24 hours, and what is live or queued now. */
  stats(query: StatsQuery = {}, { signal }: RequestOptions = {}): Promise<Schemas["Stats"]> {
    return having("ended", this.api.GET("/v1/stats", { params: { query }, signal: signal ?? null }));
  }

  /** Gives each task and workflow that has work queued or a breaker open, those that have waited longest first. */
  async queues({ signal }: RequestOptions = {}): Promise<Schemas["Queue"][]> {
    return (await having("queues", this.api.GET("/v1/queues", { signal: signal ?? null }))).queues;
  }

  /** Gives the events that no wait has consumed, oldest first, and asks for each page when it is needed. */
  async *unreadEvents(
    filter: UnreadQuery = {}, { signal }: RequestOptions = {},
  ): AsyncGenerator<Schemas["UnreadEvent"], void> {
    for (let query = filter; ; ) {
      const page = await dataOf(this.api.GET("/v1/events", { params: { query }, signal: signal ?? null }));
      yield* page.events;
      if (page.next_cursor === null) return;
      query = { ...filter, cursor: page.next_cursor };
    }
  }

  /** Deletes an unread event, so that no run gets it. */
  async dropEvent(id: string, { signal }: RequestOptions = {}): Promise<void> {
    await this.api.DELETE("/v1/events/{id}", { params: { path: { id } }, signal: signal ?? null });
  }

  /** Gives every run that matches, newest first, and asks for each page when it is needed. */
  async *runs(filter: RunQuery = {}, { signal }: RequestOptions = {}): AsyncGenerator<RunSummary, void> {
    const { status, ...others } = filter;
    const first = status === undefined ? others : { ...others, status: [status].flat() };
    for (let query = first; ; ) {
      const page = await dataOf(this.api.GET("/v1/runs", { params: { query }, signal: signal ?? null }));
      yield* page.runs;
      if (page.next_cursor === null) return;
      query = { ...first, cursor: page.next_cursor };
    }
  }

  /** Gives the events that a run's journal holds now, and asks for each page when it is needed. */
  async *events(id: string, from: EventQuery = {}, { signal }: RequestOptions = {}): AsyncGenerator<RunEvent, void> {
    for (let query = from; ; ) {
      const params = { path: { id }, query };
      const page = await dataOf(this.api.GET("/v1/runs/{id}/events", { params, signal: signal ?? null }));
      yield* page.events;
      if (page.next_after === null) return;
      query = { ...from, after: page.next_after };
    }
  }

  /** Gives the rows of a comparison of two runs, and asks for each page when it is needed. */
  async *comparison(
    id: string, to: CompareQuery, { signal }: RequestOptions = {},
  ): AsyncGenerator<Schemas["ComparisonRow"], void> {
    // Without a limit the service would send every row at once.
    for (let query = { ...to, limit: to.limit ?? 10_000 }; ; ) {
      const params = { path: { id }, query };
      const page = await dataOf(this.api.GET("/v1/runs/{id}/compare", { params, signal: signal ?? null }));
      yield* page.rows;
      if (page.next_cursor === null) return;
      query = { ...query, cursor: page.next_cursor };
    }
  }

  /**
   * Gives a run's events, those to come as well, each once and in order, and ends after the last. It reconnects when
   * the stream breaks. Leaving the loop closes the connection.
   */
  follow(id: string, options: FollowOptions = {}): AsyncGenerator<RunEvent, void> {
    const query = new URLSearchParams({ after: String(options.after ?? 0) });
    for (const type of options.types ?? []) query.append("type", type);
    const request = this.#streamRequest(fillPath("/v1/runs/{id}/events/stream", { id }), query, options);
    return follow(this.#transport, request, decodeEvent, options.onConnection);
  }

  /**
   * Gives the states, emitted values and ends of a run and of those that continue or retry it, each once and in order.
   * It ends after the status `completed`. After another status it waits for a retry, unless you leave the loop. It
   * reconnects when the stream breaks. A feed token is enough for it.
   */
  feed<State = unknown, Emitted = Record<string, unknown>>(
    id: string, options: FeedOptions = {},
  ): AsyncGenerator<FeedItem<State, Emitted>, void> {
    const query = new URLSearchParams(options.after ? { after: options.after } : {});
    const request = this.#streamRequest(fillPath("/v1/runs/{id}/feed", { id }), query, options);
    const items = follow(this.#transport, request, decodeFeedItem, options.onConnection);
    return items as AsyncGenerator<FeedItem<State, Emitted>, void>;
  }

  /** Makes a token with which a browser reads a run's feed, and sends it the listed types of event. */
  feedToken(
    id: string, body: Schemas["FeedTokenRequest"] = {}, options: RequestOptions = {},
  ): Promise<Schemas["FeedToken"]> {
    const request = { ...about(id, options), body, fetch: this.#resending };
    return having("token", this.api.POST("/v1/runs/{id}/tokens", request));
  }

  #streamRequest(path: string, query: URLSearchParams, { reveal, signal }: FollowOptions | FeedOptions): Request {
    if (reveal) query.set("reveal", "true");
    const headers = { ...this.#headers, Accept: "text/event-stream" };
    return new Request(`${this.#url}${path}?${query}`, { headers, signal: signal ?? null });
  }
}

/** Like `dataOf`, but another program's JSON does not pass for a run that started or an event that is stored. */
async function having<Data extends object>(
  member: keyof Data,
  answer: Promise<{ data?: Data; response: Response }>,
): Promise<Data> {
  const { data, response } = await answer;
  if (data?.[member] === undefined) throw foreignAnswer(response);
  return data;
}

function runOf(answer: Promise<{ data?: Run; response: Response }>): Promise<Run> {
  return having("run_id", answer);
}

/** The answer to a dry run is the source, which a caller would take for the new run. */
function refuseDryRun(body: object, instead: string): void {
  if ("dry_run" in body && body.dry_run) throw new TypeError(`a dry run makes no run; call ${instead}`);
}

function about(
  id: string,
  { signal }: RequestOptions,
): { params: { path: { id: string } }; signal: AbortSignal | null } {
  return { params: { path: { id } }, signal: signal ?? null };
}

function followQuery(follow: boolean | undefined): { follow?: boolean } {
  return follow === undefined ? {} : { follow };
}

/** A URL drops an empty or dotted segment, escaped or not, and the request would then reach another operation. */
function fillPath(path: string, values: Record<string, unknown>): string {
  return path.replace(/\{(\w+)\}/g, (_placeholder, name: string) => {
    const value = String(values[name] ?? "");
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`the ${name} in ${path} is missing, empty or only dots`);
    return encodeURIComponent(value);
  });
}

/** Quoting keeps the key's own quotes and outer spaces. `fetch` takes a header as bytes, one in each character. */
/** `crypto.randomUUID` is missing on a page that is not served over HTTPS. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function keyHeader({ key }: KeyOptions): Record<string, string> {
  if (key === undefined) return {};
  return { "Idempotency-Key": String.fromCharCode(...new TextEncoder().encode(JSON.stringify(key))) };
}
