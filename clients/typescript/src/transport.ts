import { Backoff } from "./backoff.js";
import { ApiError } from "./errors.js";
import { Exchange, type Fetch } from "./exchange.js";
import { parseJson } from "./json.js";

/** How requests are sent. Times are seconds. */
export interface Transport {
  fetch: Fetch;
  retryFor: number;
  timeout: number;
}

/** Tells whether the request itself shows that sending it twice does no harm. */
export function isRepeatable(request: Request): boolean {
  return request.method === "GET" || request.headers.has("Idempotency-Key");
}

/** Sends a request, again if it is repeatable, and gives a successful answer that has been read whole. */
export async function send(transport: Transport, request: Request, repeatable: boolean): Promise<Response> {
  const backoff = new Backoff(repeatable ? transport.retryFor : 0, request.signal);
  const wait = Number(new URL(request.url).searchParams.get("wait")) || 0;
  for (;;) {
    // Giving up on a request that cannot be sent again would only lose its answer.
    const exchange = new Exchange(request, repeatable ? wait + transport.timeout : Infinity);
    let failure: unknown;
    try {
      const response = await exchange.send(transport.fetch);
      return withExactJson(response, await exchange.text(response));
    } catch (error) {
      failure = error;
    } finally {
      exchange.close();
    }
    await backoff.after(failure);
  }
}

/** Makes the error for a success that the service cannot have sent, such as a proxy's sign-in page. */
export function foreignAnswer(response: Response): ApiError {
  return new ApiError(response.status, "HTTPError", "the answer was not from Satay; check the address and any proxy");
}

function withExactJson(original: Response, text: string): Response {
  const { status, statusText } = original;
  const body = new Blob([text]);
  const headers = new Headers(original.headers);
  // Without a length, openapi-fetch calls JSON.parse instead of the answer's json method.
  headers.set("Content-Length", String(body.size));
  const response = new Response(text === "" ? null : body, { status, statusText, headers });
  const json = async (): Promise<unknown> => {
    try {
      return parseJson(text);
    } catch {
      throw foreignAnswer(original);
    }
  };
  return Object.defineProperty(response, "json", { value: json });
}
