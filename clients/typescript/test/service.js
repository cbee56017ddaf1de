// The real service that client_test.go started, and a network in front of it that a test can break.

import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { Satay } from "@satay/client";

const token = process.env.SATAY_TOKEN;
let address = process.env.SATAY_URL;

/** A client that reaches the service directly. */
export const direct = (options) => new Satay({ url: address, token, ...options });

/** Has the service killed, and started again on its store. */
export async function killAndRestart() {
  address = await (await fetch(process.env.RESTART_URL, { method: "POST" })).text();
}

let defined = 0;

/** Defines a workflow by the body of its function, and gives its name. */
export async function define(body) {
  const name = `workflow_${++defined}`;
  const source = `export default async function (input, ctx) { ${body} }`;
  await direct().api.PUT("/v1/workflows/{name}", { params: { path: { name } }, body: { source } });
  return name;
}

/**
 * A client behind a proxy. The proxy gives its nth request to the nth fault, and passes later ones on.
 * `requests` has all that it received.
 */
export async function behindProxy(t, faults, options) {
  const requests = [];
  const proxy = createServer((request, response) => (faults[requests.push(request) - 1] ?? pass)(request, response));
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return { satay: new Satay({ url: `http://127.0.0.1:${proxy.address().port}`, token, ...options }), requests };
}

function relay(request, response, onAnswer) {
  const upstream = forward(address + request.url, { method: request.method, headers: request.headers, agent: false });
  upstream.on("response", (answer) => onAnswer(answer.on("error", () => response.destroy())));
  upstream.on("error", () => response.destroy());
  response.on("close", () => upstream.destroy());
  request.pipe(upstream);
}

export function pass(request, response) {
  relay(request, response, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
}

/** The service carries out the request, and the client hears nothing of it. */
export function loseAnswer(request, response) {
  relay(request, response, () => response.destroy());
}

/** Ends the answer and its connection just after the first place where it has `text`. */
export const cutAfter = (text) => (request, response) =>
  relay(request, response, (answer) => {
    let body = "";
    answer.setEncoding("utf8").on("data", (chunk) => {
      body += chunk;
      if (response.headersSent || !body.includes(text)) return;
      response.writeHead(answer.statusCode, { ...answer.headers, connection: "close" });
      response.end(body.slice(0, body.indexOf(text) + text.length));
    });
  });

/** Answers in the service's place. */
export const answer = (status, body, headers) => (_request, response) => response.writeHead(status, headers).end(body);

export async function all(items) {
  const collected = [];
  for await (const item of items) collected.push(item);
  return collected;
}
