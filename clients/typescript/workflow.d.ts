// The types of a Satay workflow and its `ctx`. This file needs no other, and has no code: use `import type`.
//
//   interface Tasks {
//     fetch_rate(pair: string): number;
//     convert(input: { amount: number; rate: number }): number;
//   }
//
//   export default async function (amount: number, { tasks }: Context<Tasks>) {
//     return tasks.convert({ amount, rate: await tasks.fetch_rate("USD/SGD") });
//   }

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- JSON that the author has given no type
type Untyped = any;

/** Any name, with any input and result. */
export type AnyNames = Record<string, (input?: Untyped) => Untyped>;

/**
 * A workflow: the default export of its module. `Tasks` and `Workflows` are as for `Context`.
 *
 * Values cross as JSON. An integer beyond 2^53 is a `BigInt`, also for `JSON.parse` and `JSON.stringify`. `undefined`
 * leaves as null, a `Set` as an array, a `Map` with string keys as an object, and an `Error` as its name, message and
 * own members. What JSON would lose, such as `NaN`, an invalid `Date`, a `RegExp`, a typed array or a promise, throws a
 * `TypeError` that names its path.
 *
 * After the function returns, the run finishes the calls that nobody awaited, with the code that follows them, and the
 * children and async `forEach` callbacks begun since its last await. A call or child that lost a race is abandoned,
 * with the warning `abandoned_call`. Any other timer, wait or child is dropped. Behind a `new Promise(…)` races cannot
 * be followed, so all that was outstanding when one settled counts as having lost it.
 */
export type Workflow<Input = Untyped, Output = unknown, Tasks = AnyNames, Workflows = AnyNames> = (
  input: Input,
  ctx: Context<Tasks, Workflows>,
) => Output | Promise<Output>;

/** The input of a run that a hook starts, and the payload of the event `hook:NAME` when a delivery joins a live run. */
export interface HookDelivery<Body = Untyped> {
  /**
   * JSON or a form, decoded. Any other body is a string, and none is null. A file in a form is `{filename,
   * content_type, base64}`.
   */
  readonly body: Body;
  /** Set if the body is not text. */
  readonly encoding?: "base64";
  /** By name in lower case, without credentials and signatures. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** A name that repeats, or ends in `[]`, has a list. */
  readonly query: Readonly<Record<string, string | string[] | undefined>>;
}

/** The input of a workflow that `on_failure` starts. */
export interface RunFailure {
  readonly run_id: string;
  readonly workflow_name: string;
  /** A run is `cancelled` here only if its clean-up failed. */
  readonly status: "failed" | "cancelled";
  readonly error: RunFailureError;
  readonly labels: Readonly<Record<string, string | undefined>>;
}

export interface RunFailureError {
  readonly type: string;
  readonly message: string;
  readonly stack?: string;
  readonly cause?: RunFailureError;
  /** The own members of the error that was thrown. They are kept up to 32 KiB, and causes up to five deep. */
  readonly data?: Readonly<Record<string, unknown>>;
}

/**
 * The second argument of a workflow.
 *
 * `Tasks` and `Workflows` say what may be called: an interface with a method `name(input: Input): Result` for each,
 * or only a union of names, such as `"charge" | "refund"`. Left out, every name is allowed.
 */
export interface Context<Tasks = AnyNames, Workflows = AnyNames> {
  /**
   * Calls a task, and resolves to its result. Once its attempts are spent, it rejects with `TaskFailedError`. So does a
   * call of a task that does not exist, with the `errorType` `UnknownTaskError`.
   */
  readonly tasks: { readonly [Name in keyof Named<Tasks>]-?: Task<Named<Tasks>[Name]> };
  /**
   * Runs a workflow as a child, and resolves to its result. If that fails, it rejects with `WorkflowFailedError`. It
   * takes the newest version. One that is awaited, and needs a slot that an ancestor holds, fails with `DeadlockError`.
   */
  readonly workflows: { readonly [Name in keyof Named<Workflows>]-?: Child<Named<Workflows>[Name]> };
  /** Calls a task, a child workflow or a function for each item, and resolves to the results in the items' order. */
  readonly map: MapFunction;
  /**
   * Waits for that many seconds, or until that date. The timer is on disk. The most is 100 years, and a time in the
   * past wakes at once.
   */
  readonly sleep: (length: number | Date, options?: ShieldOptions) => Promise<void>;
  /**
   * Resolves to the payload of the next event of that type and key, or to null on timeout. A wait that has lost a
   * `Promise.race` takes no event, unless other code listens to it or races it again.
   */
  readonly waitForEvent: {
    <Payload = Untyped>(type: string, options?: WaitOptions & { timeout?: undefined }): Promise<Payload>;
    <Payload = Untyped>(type: string, options: WaitOptions): Promise<Payload | null>;
  };
  /** Resolves to the first event of any of those types, or to null on timeout. It leaves no other wait open. */
  readonly waitForAnyEvent: {
    <Payload = Untyped, Type extends string = string>(
      types: readonly Type[],
      options?: WaitOptions & { timeout?: undefined },
    ): Promise<ReceivedEvent<Type, Payload>>;
    <Payload = Untyped, Type extends string = string>(
      types: readonly Type[],
      options: WaitOptions,
    ): Promise<ReceivedEvent<Type, Payload> | null>;
  };
  /**
   * Sends an event, once however often the run is replayed or retried. It rejects with an error named `UnknownRunError`
   * or `RunEndedError` if `runId` names no run, or one that has ended. Sending over `--max-map-items` events, or 256
   * MiB, with nothing else awaited fails the run, so `await sleep(0)` between batches.
   */
  readonly sendEvent: (type: string, options?: SendOptions) => Promise<void>;
  /**
   * Calls the handler for each event of that type and key, one at a time and in order. Whoever sent the event may wait
   * for what the handler returns or throws. An error of the handler does not fail the run.
   *
   * When the workflow returns or continues as new, a handler that is under way is finished first, but its timers and
   * waits reject with `CancelledError`. Unread events go to the successor, if there is one, and are otherwise refused.
   */
  readonly onEvent: <Payload = Untyped>(
    type: string, handler: (payload: Payload) => unknown, options?: { key?: Key | undefined },
  ) => void;
  /** Sets the `state` that a read of the run shows. `continueAsNew` keeps it. */
  readonly setState: (value: unknown) => void;
  /** Adds a value to the run's journal and feed, once however often the run is replayed. */
  readonly emit: (type: string, value?: unknown) => void;
  /** Adds labels, or changes their values. Lists find the run by them. */
  readonly setLabels: (labels: Labels) => void;
  /**
   * Completes this run, and starts a linked one on the newest version. Calls that nobody awaited finish first. The code
   * after it does not run, not even `finally`.
   */
  readonly continueAsNew: (input?: unknown) => never;
  /**
   * Guards a change, so that live runs can be upgraded to it. It is false if the run had passed this point under older
   * code, and else true. A name keeps its first answer for the whole run. A run keeps the answers for up to 1,000
   * names.
   */
  readonly patched: (name: string) => boolean;
  /** This run's id. */
  readonly runId: string;
  /** When the cron that started this run was due, or null if none did. `continueAsNew` keeps it. */
  readonly scheduledAt: Date | null;
}

/** A non-empty string or an integer. */
export type Key = string | number | bigint;

/** An integer becomes its digits. */
export type Labels = Readonly<Record<string, string | number | bigint>>;

export interface ShieldOptions {
  /**
   * Goes on during a graceful cancel, which rejects all else with `CancelledError`. Use it to clean up. A `setTimeout`
   * that limits a shielded call of the clean-up, or is set when that call fails, is shielded too.
   */
  shield?: boolean | undefined;
}

export interface CallOptions extends ShieldOptions {
  /** Names the call, in place of its ordinal. Using one twice for a task in a run throws `DuplicateKeyError`. */
  key?: Key | undefined;
  /** The customer, tenant or document that it belongs to, in place of what the `lane` template gives. */
  lane?: Key | undefined;
}

export interface ChildOptions extends CallOptions {
  /** Resolves at once to the child's run id, and lets the child outlive this run. */
  detach?: boolean | undefined;
  /** 1 goes first. The default is this run's. */
  priority?: 1 | 2 | 3 | 4 | 5 | undefined;
  /** The child is queued until then. Not with `delay`. */
  start_at?: Date | undefined;
  /** The seconds for which the child is queued first. */
  delay?: number | undefined;
  /** The seconds from now in which the child must end, or else fail with `DeadlineExceededError`. */
  deadline?: number | undefined;
  /** The child's labels. It inherits none. */
  labels?: Labels | undefined;
}

export interface WaitOptions extends ShieldOptions {
  /** Only an event with this key matches. Without it, only an event that has none. */
  key?: Key | undefined;
  /** The most seconds to wait. */
  timeout?: number | undefined;
}

export interface SendOptions extends ShieldOptions {
  /** Only a wait with this key matches. Without it, only a wait that has none. */
  key?: Key | undefined;
  /** What the wait resolves to. The default, also for null, is `{}`. */
  payload?: unknown;
  /** The run to send it to. Left out, it goes to whichever run waits for it first. */
  runId?: string | undefined;
  /** Drops it if it is still unread after that many seconds. With 0, it is kept only if something waits now. */
  ttl?: number | undefined;
}

export interface MapOptions<Item> extends ShieldOptions {
  /** Gives each item a key of its own. All are checked before any item starts. */
  key: (item: Item, index: number) => Key;
  /** How many items are under way at once. The default is 8. */
  concurrency?: number | undefined;
  /** Lets every item settle, and puts the error of one that failed in its slot. Otherwise the first failure rejects. */
  collect?: boolean | undefined;
}

/** What `map` gives its function. Pass it on to the calls that the function makes. */
export interface ItemOptions extends ShieldOptions {
  key: Key;
}

export interface MapFunction {
  <Item, Result>(
    fn: (item: Item, options: ItemOptions) => Result,
    items: Iterable<Item> & object,
    options: MapOptions<Item> & { collect?: false | undefined },
  ): Promise<Awaited<Result>[]>;
  <Item, Result>(
    fn: (item: Item, options: ItemOptions) => Result,
    items: Iterable<Item> & object,
    options: MapOptions<Item>,
  ): Promise<(Awaited<Result> | Error)[]>;
}

export interface ReceivedEvent<Type extends string = string, Payload = Untyped> {
  event_type: Type;
  payload: Payload;
}

/** The result of a task that has `response: full`. The names of the headers are in lower case. */
export interface FullResponse<Body = Untyped> {
  status: number;
  headers: Record<string, string | undefined>;
  body: Body;
}

/** The error of a call whose attempts are spent. It is no global class: tell it by `name`. */
export interface TaskFailedError extends Error {
  name: "TaskFailedError";
  /** The last attempt's error type: the handler's own, or one such as `TimeoutError` or `UnknownTaskError`. */
  errorType: string;
  taskName: string;
  /** A call has `ordinal` or `key`. */
  ordinal?: number;
  key?: string;
  /** The HTTP status and the JSON body, if the handler answered. */
  status?: number;
  body?: unknown;
}

/** The error of a child that failed or was cancelled. */
export interface WorkflowFailedError extends Error {
  name: "WorkflowFailedError";
  /** The type of the child's error, or `CancelledError`, or why no child was made, such as `LaneBusyError`. */
  errorType: string;
  workflowName: string;
  childRunId: string;
  /** The `cause` of the child's error. */
  cause?: unknown;
  /** The own members of the child's error. */
  data?: Record<string, unknown>;
  /** A child has `ordinal` or `key`. */
  ordinal?: number;
  key?: string;
}

/**
 * What a graceful cancel rejects a call, wait or timer with, unless it has `shield`. A loop that keeps catching it is
 * stopped after 10,000 rounds.
 */
export interface CancelledError extends Error {
  name: "CancelledError";
}

/** Thrown when a key is used twice for one task or child workflow, or for two items of a `map`. */
export interface DuplicateKeyError extends Error {
  name: "DuplicateKeyError";
}

/**
 * The errors that `ctx` gives and that code can catch. Comparing `name` narrows it.
 *
 * These fail the run, and no `catch` sees them: `LimitExceededError`, `DeadlineExceededError`, `UnknownWorkflowError`,
 * `EffectSafetyError`, `UnstubbedTaskError`, `DeadlockError` for a promise that nothing can settle, and
 * `InvalidResponseError` or `PayloadTooLargeError` for a 2xx that cannot be a result, which code would take for a
 * refusal and ask again.
 */
export type WorkflowError = TaskFailedError | WorkflowFailedError | CancelledError | DuplicateKeyError;

type Named<Names> = [Names] extends [string] ? Record<Names, AnyNames[string]> : Names;

/** The arguments of a call, whose input may be left out if the declared function's may. */
type Arguments<Declared, Options> = Declared extends (...args: infer Args) => unknown
  ? [] extends Args
    ? [input?: Args[number] | null, options?: Options]
    : [input: Args[0], options?: Options]
  : never;

type ResultOf<Declared> = Declared extends (...args: never) => infer Result ? Awaited<Result> : never;

type Task<Declared> = (...args: Arguments<Declared, CallOptions>) => Promise<ResultOf<Declared>>;

// The plain call comes last, since that is the overload from which `map` infers its result.
interface Child<Declared> {
  (input: Arguments<Declared, never>[0], options: ChildOptions & { detach: true }): Promise<string>;
  (...args: Arguments<Declared, ChildOptions & { detach?: false | undefined }>): Promise<ResultOf<Declared>>;
}

// Without this, a declaration file exports its helper types too.
export {};
