import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import {
  ApiError, ConnectionError, dataOf, HandlerFailedError, jsonText, RawJson, RunFailedError, Satay,
} from "@satay/client";
import { all, answer, behindProxy, cutAfter, define, direct, killAndRestart, loseAnswer, pass } from "./service.js";

const echo = "return input";
const gated = `return ctx.waitForEvent("go")`;

/** Asserts an error's class and members. */
const is = (type, members) => (error) => {
  assert.ok(error instanceof type, error);
  for (const [name, value] of Object.entries(members ?? {})) assert.equal(error[name], value);
  return true;
};

test("a start with a key is sent again until it is answered, and makes one run", async (t) => {
  for (const key of [{ idempotency_key: "order-1" }, { run_id: "order-1" }]) {
    const workflow = await define(echo);
    const { satay, requests } = await behindProxy(t, [loseAnswer, answer(503, "busy"), cutAfter('"run_id"')]);
    const run = await satay.start({ workflow, input: 1, ...key });
    assert.equal(requests.length, 4);
    assert.deepEqual((await all(satay.runs({ workflow }))).map((r) => r.run_id), [run.run_id]);
  }
});

test("a start, a fork and an event without a key are sent once", async (t) => {
  const workflow = await define(`await ctx.sleep(0); throw new Error("no")`);
  const { satay, requests } = await behindProxy(t, [loseAnswer, loseAnswer, loseAnswer]);
  await assert.rejects(satay.start({ workflow }), is(ConnectionError));
  const [run, ...others] = await all(direct().runs({ workflow }));
  assert.deepEqual(others, []);
  await direct().wait(run.run_id);
  await assert.rejects(satay.fork(run.run_id, { fork_point_seq: 1 }), is(ConnectionError));
  await assert.rejects(satay.sendEvent({ event_type: "unheard" }), is(ConnectionError));
  assert.equal(requests.length, 3);
});

test("a fork with a key, and a retry, make one run each although their answers are lost", async (t) => {
  const workflow = await define(`await ctx.sleep(0); throw new Error("no")`);
  const { run_id: id } = await direct().wait((await direct().start({ workflow })).run_id);
  const { satay } = await behindProxy(t, [loseAnswer, pass, loseAnswer]);
  const fork = await satay.fork(id, { fork_point_seq: 1 }, { key: ' "Zoë" 串 ' });
  const retry = await satay.retry(id, { force: true });
  const ids = (await all(satay.runs({ workflow }))).map((r) => r.run_id);
  assert.deepEqual(ids.sort(), [id, fork.run_id, retry.run_id].sort());
});

test("a dry run and a refusal give the plan and no run, and a bulk retry reports on each run", async () => {
  const satay = direct();
  const workflow = await define(`await ctx.sleep(0); throw new Error("no")`);
  const { run_id: id } = await satay.wait((await satay.start({ workflow })).run_id);
  const refusal = await satay.retry(id, { from: "end" }).catch((error) => error);
  assert.equal(refusal.code, "MayHaveCompensatedError");
  const { cut, would_send, may_send } = await satay.planRetry(id, { from: "end", force: true });
  assert.equal(cut.before, "end");
  assert.deepEqual(refusal.plan, { cut, would_send, may_send });
  assert.equal((await satay.planFork(id, { fork_point_seq: 1 })).cut.fork_point_seq, 1);
  await assert.rejects(satay.retry(id, { dry_run: true, force: true }), /call planRetry/);
  await assert.rejects(satay.fork(id, { dry_run: true }), /call planFork/);
  assert.equal((await all(satay.runs({ workflow }))).length, 1);

  const { runs } = await satay.retryAll({ run_ids: [id, "nobody"], force: true });
  assert.equal(runs[0].retried_as, (await satay.get(id)).retried_as);
  assert.deepEqual(runs.map((run) => run.code), [null, "UnknownRunError"]);
});

test("an event with a key arrives once although its answer is lost", async (t) => {
  const workflow = await define(`return [await ctx.waitForEvent("go"), await ctx.waitForEvent("go")]`);
  const { run_id: runId } = await direct().start({ workflow });
  const { satay } = await behindProxy(t, [loseAnswer]);
  await satay.sendEvent({ event_type: "go", payload: 1 }, { runId, key: "first" });
  await satay.sendEvent({ event_type: "go", payload: 2 }, { runId });
  assert.deepEqual(await satay.result(runId), [1, 2]);
});

test("unread events are listed page by page, and dropped", async () => {
  const satay = direct();
  for (const payload of [1, 2]) await satay.sendEvent({ event_type: "unread", payload, ttl: 3600 });
  const unread = () => all(satay.unreadEvents({ event_type: "unread", limit: 1 }));
  const [first, ...rest] = await unread();
  await satay.dropEvent(first.id);
  assert.deepEqual([first.payload, rest.length, await unread()], [1, 1, rest]);
  await assert.rejects(satay.dropEvent(first.id), is(ApiError, { code: "UnknownEventError" }));
});

test("resending ends with the last error once retryFor is spent, or Retry-After is past it", async (t) => {
  const down = await behindProxy(t, Array(100).fill(answer(502, "<h1>Bad gateway</h1>")), { retryFor: 0.2 });
  await assert.rejects(down.satay.get("any"), is(ApiError, { status: 502, code: "HTTPError" }));
  assert.ok(down.requests.length > 1);

  const busy = await behindProxy(t, [answer(429, "", { "Retry-After": "3600" })]);
  await assert.rejects(busy.satay.get("any"), is(ApiError, { status: 429, retryAfter: 3600 }));
  assert.equal(busy.requests.length, 1);
});

test("a read that meets silence is given up", async (t) => {
  const { satay } = await behindProxy(t, [() => {}], { timeout: 0.05, retryFor: 0 });
  await assert.rejects(satay.get("any"), (error) => is(ConnectionError)(error) && /silent/.test(error.cause.message));
});

test("a wait outlasts any one request", async (t) => {
  const { run_id: runId } = await direct().start({ workflow: await define(gated) });
  const expire = (request, response) => {
    request.url = request.url.replace(/wait=\d+/, "wait=0");
    pass(request, response);
  };
  const finish = async (request, response) => {
    await direct().sendEvent({ event_type: "go", payload: "done" }, { runId });
    pass(request, response);
  };
  const { satay, requests } = await behindProxy(t, [expire, answer(504, ""), expire, finish]);
  assert.equal(await satay.result(runId), "done");
  assert.ok(requests.length >= 4);
});

test("a result is that of the last run in a chain", async () => {
  const workflow = await define(`return input < 2 ? ctx.continueAsNew(input + 1) : "end " + input`);
  assert.equal(await direct().run({ workflow, input: 0 }), "end 2");
  const { run_id: id } = await direct().start({ workflow, input: 0 });
  assert.equal((await direct().wait(id)).result, "end 2");
  assert.equal((await direct().cancel(id)).result, "end 2");
  assert.equal((await direct().wait(id, { follow: false })).run_id, id);
  assert.equal((await direct().cancel(id, {}, { follow: false })).run_id, id);
});

test("a comparison is read page by page", async () => {
  const workflow = await define(`await ctx.sleep(0); await ctx.sleep(0)`);
  const { run_id: id } = await direct().wait((await direct().start({ workflow })).run_id);
  const rows = await all(direct().comparison(id, { to: id, limit: 1 }));
  assert.deepEqual(rows.map((row) => row.identity), ["@timer:0", "@timer:1"]);
});

test("a stream that is cut inside an event goes on from the one before", async (t) => {
  const workflow = await define(`await ctx.sleep(0); await ctx.sleep(0); return "串"`);
  const { run_id: id } = await direct().wait((await direct().start({ workflow })).run_id);
  const journal = await all(direct().events(id, { limit: 2 }));
  assert.equal(journal.at(-1).payload.output_ref, "串");

  const { satay, requests } = await behindProxy(t, [cutAfter('"seq":3'), answer(503, ""), cutAfter('"seq":5')]);
  assert.deepEqual(await all(satay.follow(id, { after: 1 })), journal.slice(1));
  assert.deepEqual(requests.map((r) => r.headers["last-event-id"]), [undefined, "2", "2", "4"]);
  assert.deepEqual(await all(satay.follow(id, { after: journal.length })), []);
});

test("a feed goes on from where it was cut, and a stream gives only the types asked for", async (t) => {
  const workflow = await define(`ctx.setState(1); await ctx.sleep(0); ctx.emit("n", 2n ** 64n);`);
  const { run_id: id } = await direct().wait((await direct().start({ workflow })).run_id);
  const { satay } = await behindProxy(t, [cutAfter('"type":"n"')]);
  const items = await all(satay.feed(id));
  const [first, second, third] = items.map((item) => item.id);
  assert.deepEqual(items, [
    { id: first, state: 1 }, { id: second, type: "n", value: 2n ** 64n }, { id: third, status: "completed" },
  ]);
  assert.deepEqual(await all(satay.feed(id, { after: third })), []);
  assert.match((await satay.feedToken(id, { ttl: 60 })).token, /^satay_feed_/);
  const fired = await all(satay.follow(id, { types: ["TimerFired"] }));
  assert.deepEqual(fired.map((event) => event.type), ["TimerFired"]);
});

test("a stream and a wait outlive a killed service", async (t) => {
  const { satay } = await behindProxy(t, []);
  const { run_id: runId } = await satay.start({ workflow: await define(gated) });
  const result = satay.result(runId);
  const followed = [];
  const connections = [];
  for await (const event of satay.follow(runId, { onConnection: (up) => connections.push(up) })) {
    followed.push(event);
    if (event.type !== "WorkflowWaiting") continue;
    await killAndRestart();
    await satay.sendEvent({ event_type: "go", payload: "after" }, { runId, key: "go" });
  }
  assert.equal(await result, "after");
  assert.deepEqual(followed, await all(satay.events(runId)));
  assert.deepEqual([connections[0], connections[1], connections.at(-1)], [true, false, true]);
});

test("leaving a stream closes it, and aborting a call cancels no run", async (t) => {
  const { run_id: id } = await direct().start({ workflow: await define(gated) });
  const controller = new AbortController();
  let closed;
  const watch = (request, response) => {
    closed = once(response, "close");
    pass(request, response);
  };
  const { satay } = await behindProxy(t, [watch, () => controller.abort(new RangeError("enough"))]);
  for await (const event of satay.follow(id)) if (event.type === "WorkflowWaiting") break;
  await closed;
  await assert.rejects(satay.wait(id, { signal: controller.signal }), is(RangeError));
  await assert.rejects(all(satay.follow(id, { signal: controller.signal })), is(RangeError));
  assert.equal((await satay.get(id)).status, "waiting");
});

test("a queued run is live, and is in its workflow's queue", async () => {
  const [satay, workflow] = [direct(), await define(echo)];
  const run = await satay.start({ workflow, lane: 7, delay: 3600 });
  assert.deepEqual([run.status, run.lane, run.queued_for?.limit], ["queued", "7", "start_at"]);
  assert.equal((await satay.queues()).find(({ name }) => name === workflow)?.scheduled, 1);
  assert.equal((await satay.stats({ workflow })).live.queued, 1);
  await satay.cancel(run.run_id);
  assert.equal((await satay.wait(run.run_id)).status, "cancelled");
});

test("a list is read a page at a time, with its filter", async (t) => {
  const workflow = await define(echo);
  const wanted = [];
  for (let n = 0; n < 10; n++) {
    const run = await direct().start({ workflow, labels: { parity: n % 2 ? "odd & so" : "even" } });
    if (n % 2) wanted.push(run.run_id);
  }
  const { satay, requests } = await behindProxy(t, []);
  const listed = await all(satay.runs({ workflow, label: ["parity:odd & so"], limit: 2 }));
  assert.deepEqual(listed.map((r) => r.run_id).sort(), wanted.sort());
  assert.equal(requests.length, 3);
});

test("a refusal is an ApiError with the service's code, and is not sent again", async (t) => {
  const { satay, requests } = await behindProxy(t, []);
  const unknownRun = is(ApiError, { status: 404, code: "UnknownRunError" });
  await assert.rejects(satay.get("absent"), unknownRun);
  await assert.rejects(all(satay.follow("absent")), unknownRun);
  await assert.rejects(satay.start({ workflow: "absent", run_id: "a" }), { code: "UnknownWorkflowError" });
  await assert.rejects(satay.start({ workflow: "quote", inptu: 1 }), { status: 422, message: /inptu/ });
  assert.equal(requests.length, 4);
  await assert.rejects(direct({ token: "wrong" }).get("absent"), is(ApiError, { status: 401 }));
});

test("another program's page is no answer", async (t) => {
  const page = answer(200, "<h1>Sign in</h1>", { "Content-Type": "text/html" });
  const json = answer(200, '{"hello": "world"}');
  const { satay } = await behindProxy(t, [page, page, json, json, json]);
  await assert.rejects(satay.get("any"), is(ApiError, { code: "HTTPError" }));
  await assert.rejects(all(satay.follow("any")), is(ApiError, { code: "HTTPError" }));
  await assert.rejects(satay.wait("any"), is(ApiError, { code: "HTTPError" }));
  await assert.rejects(satay.start({ workflow: "any" }), is(ApiError, { code: "HTTPError" }));
  await assert.rejects(satay.sendEvent({ event_type: "any" }), is(ApiError, { code: "HTTPError" }));
});

test("a redirect is refused, since it would turn a start into a read", async (t) => {
  const { satay, requests } = await behindProxy(t, [answer(301, "", { Location: "/v1/runs" })]);
  await assert.rejects(satay.start({ workflow: "quote" }), is(ApiError, { status: 301, code: "HTTPError" }));
  assert.equal(requests.length, 1);
});

test("a run that failed or was cancelled has no result, but a wait gives it", async () => {
  const satay = direct();
  const failed = await satay.start({ workflow: await define(`throw new RangeError("too far")`) });
  assert.equal((await satay.wait(failed.run_id)).status, "failed");
  const error = await satay.result(failed.run_id).catch((thrown) => thrown);
  assert.ok(error instanceof RunFailedError);
  assert.deepEqual([error.run.error.type, error.run.error.message], ["RangeError", "too far"]);

  const { run_id: id } = await satay.start({ workflow: await define(gated) });
  assert.equal((await satay.cancel(id)).status, "cancelled");
  await assert.rejects(satay.result(id), { name: "RunFailedError", message: /was cancelled/ });
});

test("big integers keep their digits in a start, a result, a stream and a fork", async () => {
  const satay = direct();
  const input = { id: 9007199254740993n, list: [-12345678901234567890123n, 2 ** 53 - 1], text: "9007199254740993" };
  const { run_id: id } = await satay.start({ workflow: await define(`await ctx.sleep(0); ${echo}`), input });
  assert.deepEqual(await satay.result(id), input);
  assert.deepEqual((await all(satay.follow(id))).at(-1).payload.output_ref, input);
  const fork = await satay.fork(id, { fork_point_seq: 1, workflow_input: 2n ** 64n });
  assert.equal(await satay.result(fork.run_id), 2n ** 64n);
});

test("raw JSON keeps its number text and member order, and NaN is refused", async () => {
  const satay = direct();
  const workflow = await define(echo);
  for (const text of ['{"2":1.10,"1":1e400,"__proto__":{"a":-0}}', "135.0"]) {
    const { run_id: id } = await satay.start({ workflow, input: new RawJson(text) });
    const [created] = await all(satay.events(id));
    assert.equal(jsonText(created.payload, "input_ref"), text);
  }
  await assert.rejects(satay.start({ workflow, input: { amount: NaN } }), is(TypeError));
});

test("an address and a token work as read from files, and a bad address is refused at once", async (t) => {
  const { satay, requests } = await behindProxy(t, []);
  await dataOf(satay.api.GET("/v1/tasks"));
  const options = { url: `http://${requests[0].headers.host}/\r\n`, token: `${process.env.SATAY_TOKEN}\r\n` };
  assert.ok((await dataOf(new Satay(options).api.GET("/v1/tasks"))).tasks.length > 0);
  assert.throws(() => new Satay({ url: "localhost:8787" }), /must start with http/);
  for (const secret of [{ url: "http://ana:hunter2@127.0.0.1" }, { token: "hunter2\nhunter3" }]) {
    assert.throws(() => new Satay(secret), (error) => / must /.test(error.message) && !/hunter/.test(error.message));
  }
});

test("an id that would change the path is refused, and nothing is sent", async (t) => {
  const { satay, requests } = await behindProxy(t, []);
  for (const id of ["", ".", "..", undefined]) {
    await assert.rejects(satay.get(id), is(TypeError));
    await assert.rejects(satay.wait(id), is(TypeError));
    await assert.rejects(async () => all(satay.follow(id)), is(TypeError));
  }
  await assert.rejects(satay.sendEvent({ event_type: "go" }, { runId: ".." }), is(TypeError));
  assert.equal(requests.length, 0);
});

test("an event whose answer is lost is handled once, and gives its reply or its handler's error", async (t) => {
  const workflow = await define(`let total = 0;
    ctx.onEvent("add", (n) => total += n.toFixed() * 1);
    await ctx.waitForEvent("end")`);
  const { satay } = await behindProxy(t, [loseAnswer, pass, loseAnswer]);
  const run = await satay.startAndAsk({ workflow, event: { event_type: "add", payload: 2 } });
  assert.equal(run.reply, 2);
  assert.equal(await satay.ask(run.run_id, { event_type: "add", payload: 3 }), 5);
  await assert.rejects(satay.ask(run.run_id, { event_type: "add", payload: "x" }), is(HandlerFailedError));
  assert.equal(await satay.ask(run.run_id, { event_type: "end" }), null);
});
