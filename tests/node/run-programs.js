// Runs workflows in plain Node, as the standard for what Satay must do with them. It reads {url, programs} and writes,
// for each program, what it sent and how it ended.
//
// A call goes to the handler at once. Its outcome is held, and the held ones are given out by rank, one for each turn.

import { json } from "node:stream/consumers";
import { setImmediate as turnEnds } from "node:timers/promises";

const { url, programs } = await json(process.stdin);

const unhandled = new Map();
process.on("unhandledRejection", (error, promise) => unhandled.set(promise, error));
process.on("rejectionHandled", (promise) => unhandled.delete(promise));

async function run(source) {
  const calls = [];
  const held = [];
  let turn = 0;
  let end;
  const work = (input) =>
    new Promise((resolve, reject) => {
      const body = JSON.stringify(input);
      calls.push({ body, turn });
      held.push({ resolve, reject, answer: fetch(url, { method: "POST", body }).then((reply) => reply.json()) });
    });

  unhandled.clear();
  const module = await import(`data:text/javascript,${encodeURIComponent(source)}`);
  module.default(null, { tasks: { work } }).then(
    (result) => (end = { turn, result }),
    (error) => (end = { turn, error: error.name === "AggregateError" ? error.name : error.message }),
  );
  for (await turnEnds(); held.length > 0; await turnEnds()) {
    for (const call of held) call.answer = await call.answer;
    const { resolve, reject, answer } = held.sort((a, b) => a.answer.rank - b.answer.rank).shift();
    turn++;
    if (answer.fails) reject(new Error(answer.id));
    else resolve(answer.id);
  }
  const rejections = [...unhandled.values()].map((e) => (e.name === "AggregateError" ? e.name : e.message));
  return { calls, ...end, unhandled: rejections };
}

const runs = [];
for (const source of programs) runs.push(await run(source));
process.stdout.write(JSON.stringify(runs));
