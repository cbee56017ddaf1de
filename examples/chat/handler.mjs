// Serves the page, a script that stands in for a language model, and the agent's two tools.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const page = readFileSync(new URL("index.html", import.meta.url));

/** @param {{ history: { from: string, text: string }[] }} prompt */
function think({ history }) {
  const { from, text } = history[history.length - 1];
  const order = /\d+/.exec(text)?.[0];
  if (from === "tool") return { text: "Is there anything else?" };
  if (!order) return { text: "Which order do you mean? I can find it or refund it." };
  return { tool: /refund/i.test(text) ? "refund" : "look_up_order", order };
}

/** @type {Record<string, (input: any) => unknown>} */
const tasks = {
  "/model": think,
  "/order": ({ order }) => `Order ${order} was delivered on Monday.`,
  "/refund": ({ order }) => `Order ${order} is refunded.`,
};

const server = createServer(async (request, response) => {
  if (request.method === "GET") return response.writeHead(200, { "Content-Type": "text/html" }).end(page);
  try {
    const result = tasks[request.url ?? ""](await json(request));
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(result));
  } catch {
    response.writeHead(400, { "Satay-Retry": "never" }).end();
  }
});
server.listen(Number(process.env.PORT ?? 9000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The page and the stand-ins are listening on http://127.0.0.1:${port}`);
});
