import { createParser } from "eventsource-parser";
import { Backoff } from "./backoff.js";
import { ConnectionError } from "./errors.js";
import { Exchange } from "./exchange.js";
import { parseJson } from "./json.js";
import { foreignAnswer, type Transport } from "./transport.js";
import type { RunEvent } from "./types.js";

/** The service sends a comment after this many seconds of silence. */
const HEARTBEAT = 15;
const LAST_EVENTS = ["WorkflowCompleted", "WorkflowFailed", "WorkflowCancelled"];

/** Gives each event of the stream at `request` once and in order, over as many connections as that takes. */
export async function* follow(
  transport: Transport,
  request: Request,
  onConnection?: (connected: boolean) => void,
): AsyncGenerator<RunEvent, void> {
  const backoff = new Backoff(transport.retryFor, request.signal);
  for (;;) {
    const exchange = new Exchange(request, HEARTBEAT + transport.timeout);
    let failure: unknown = new ConnectionError(request.url, new Error("the stream ended before the run did"));
    try {
      const response = await exchange.send(transport.fetch);
      if (response.status === 204) return;
      if (!response.headers.get("Content-Type")?.startsWith("text/event-stream")) throw foreignAnswer(response);
      onConnection?.(true);
      const messages: string[] = [];
      const parser = createParser({ onEvent: ({ data }) => messages.push(data) });
      for await (const chunk of exchange.chunks(response)) {
        backoff.reset();
        parser.feed(chunk);
        for (const message of messages.splice(0)) {
          request.signal.throwIfAborted();
          const event = parseJson(message) as RunEvent;
          const isLast = LAST_EVENTS.includes(event.type);
          request.headers.set("Last-Event-ID", String(event.seq));
          yield event;
          if (isLast) return;
        }
      }
    } catch (error) {
      failure = error;
    } finally {
      exchange.close();
    }
    request.signal.throwIfAborted();
    onConnection?.(false);
    await backoff.after(failure);
  }
}
