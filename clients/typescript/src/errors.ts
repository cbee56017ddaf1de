import type { Problem, RecoveryPlan, Run, Schemas } from "./types.js";

/** The service, or a proxy in front of it, answered with an error. */
export class ApiError extends Error {
  override readonly name = "ApiError";

  constructor(
    /** The HTTP status. */
    readonly status: number,
    /** A stable name, such as `UnknownRunError`. It is `HTTPError` if the answer was not the service's own. */
    readonly code: string,
    detail: string,
    /** The seconds that the service asked to be left alone, or 0. */
    readonly retryAfter: number = 0,
    /** What a retry would have done, if it was refused with `MayHaveCompensatedError`. */
    readonly plan: RecoveryPlan | undefined = undefined,
  ) {
    super(detail);
  }
}

/** No whole answer came. The request may still have been carried out. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";

  constructor(url: string, cause: unknown) {
    super(`no answer from ${new URL(url).origin}; check the address, and that the service is running`, { cause });
  }
}

/** A run whose result was asked for failed or was cancelled. */
export class RunFailedError extends Error {
  override readonly name = "RunFailedError";

  constructor(readonly run: Run) {
    const reason = run.error === null ? "" : `: ${run.error.type}: ${run.error.message}`;
    super(`run ${run.run_id} ${run.status === "cancelled" ? "was cancelled" : "failed"}${reason}`);
  }
}

/** An event has no reply, because its handler threw or its run ended meanwhile. */
export class HandlerFailedError extends Error {
  override readonly name = "HandlerFailedError";

  /** @param error has only its `type` for a feed token. */
  constructor(readonly error: Schemas["ReplyError"]) {
    super(`the event's handler failed: ${error.type}${error.message === undefined ? "" : `: ${error.message}`}`);
  }
}

/** Makes the error for an answer that is not a success. */
export function refusal(response: Response, body: string): ApiError {
  const { code, detail, cut, would_send = [], may_send = [] } = problemIn(body) ?? {
    code: "HTTPError",
    detail: `the answer was HTTP ${response.status}, and not from Satay; check the address and any proxy`,
  };
  const after = Number(response.headers.get("Retry-After"));
  const plan = cut && { cut, would_send, may_send };
  return new ApiError(response.status, code, detail, after > 0 && after < Infinity ? after : 0, plan);
}

function problemIn(body: string): Omit<Problem, "type" | "title" | "status"> | undefined {
  try {
    const problem = JSON.parse(body) as Problem;
    return typeof problem.code === "string" && typeof problem.detail === "string" ? problem : undefined;
  } catch {
    return undefined;
  }
}
