import { createParser, type EventSourceMessage } from "eventsource-parser";
import { Backoff } from "./backoff.js";
import { ConnectionError } from "./errors.js";
import { Exchange } from "./exchange.js";
import { parseJson } from "./json.js";
import { foreignAnswer, type Transport } from "./transport.js";
import type { FeedItem, RunEvent } from "./types.js";

/** The service sends a comment after this many seconds of silence. */
const HEARTBEAT = 15;
const LAST_EVENTS = ["WorkflowCompleted", "WorkflowFailed", "WorkflowCancelled"];

/** Makes an item of a message, and says whether it is the stream's last. */
type Decode<Item> = (message: EventSourceMessage) => { item: Item; isLast: boolean };

export const decodeEvent: Decode<RunEvent> = ({ data }) => {
  const item = parseJson(data) as RunEvent;
  return { item, isLast: LAST_EVENTS.includes(item.type) };
};

export const decodeFeedItem: Decode<FeedItem> = ({ id, data }) => {
  const item = { ...(parseJson(data) as object), id } as FeedItem;
  return { item, isLast: "status" in item && item.status === "completed" };
};

/** Gives each item of the stream at `request` once and in order, over as many connections as that takes. */
export async function* follow<Item>(
  transport: Transport,
  request: Request,
  decode: Decode<Item>,
  onConnection?: (connected: boolean) => void,
): AsyncGenerator<Item, void> {
  const backoff = new Backoff(transport.retryFor, request.signal);
  for (;;) {
    const exchange = new Exchange(request, HEARTBEAT + transport.timeout);
    let failure: unknown = new ConnectionError(request.url, new Error("the stream ended before the run did"));
    try {
      const response = await exchange.send(transport.fetch);
      if (response.status === 204) return;
      if (!response.headers.get("Content-Type")?.startsWith("text/event-stream")) throw foreignAnswer(response);
      onConnection?.(true);
      const messages: EventSourceMessage[] = [];
      // In an outage a feed has no comment, and is not a sign that the service is back.
      const parser = createParser({ onEvent: (message) => messages.push(message), onComment: () => backoff.reset() });
      for await (const chunk of exchange.chunks(response)) {
        parser.feed(chunk);
        for (const message of messages.splice(0)) {
          request.signal.throwIfAborted();
          backoff.reset();
          const { item, isLast } = decode(message);
          if (message.id !== undefined) request.headers.set("Last-Event-ID", message.id);
          yield item;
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
