// The handler of the task "greet". Run it with: node handler.mjs
// A handler is any program that answers a POST: the call's input is the body, and the answer is its result.
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";

const server = createServer(async (request, response) => {
  const name = await json(request).catch(() => null);
  response.setHeader("Content-Type", "application/json");
  if (typeof name === "string") {
    response.end(JSON.stringify(`Hello, ${name}`));
  } else {
    response.writeHead(422, { "Satay-Retry": "never" }); // The same input would fail again.
    response.end(JSON.stringify({ error: { type: "NameError", message: "send a name as a string" } }));
  }
});

server.listen(Number(process.env.PORT ?? 9000), "127.0.0.1", () => {
  process.stdout.write(`The handler is listening on http://127.0.0.1:${server.address().port}\n`);
});
