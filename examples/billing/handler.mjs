// Stands in for a mail API and for a chat's incoming webhook. GET /sent lists what they have been given.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** @type {string[]} */
const sent = [];

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<[status: number, body: unknown]>}
 */
async function answer(request) {
  if (request.url === "/sent") return [200, sent];
  const { to, text } = /** @type {{ to?: string, text: string }} */ (await json(request));
  if (request.url?.startsWith("/chat/")) sent.push(`${request.url}: ${text}`);
  else if (to) sent.push(`${to}: ${text}`);
  else return [422, { error: { type: "NoAddress", message: "the mail has no address" } }];
  return [200, "ok"];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(() => [400, { error: { message: "send JSON" } }]);
  response.writeHead(status, { "Content-Type": "application/json", ...(status >= 400 && { "Satay-Retry": "never" }) });
  response.end(JSON.stringify(body));
});
server.listen(Number(process.env.PORT ?? 9000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The stand-ins are listening on http://127.0.0.1:${port}`);
});
