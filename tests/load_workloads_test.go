package tests

import (
	"fmt"
	"strconv"
)

// workload is a workflow that a load runs. It returns its input plus gain, or the run that continues it does.
type workload struct {
	name, body string
	gain       int
}

// workloads use the task add, which returns its input plus 1 and has no retry; and flaky, which does the same after
// failing its first request, and has one retry.
var workloads = []workload{
	{"chain", `return tasks.add(await tasks.add(await tasks.add(input)));`, 3},
	{"retry", `return tasks.add(await tasks.flaky(await tasks.add(input)));`, 3},
	{"fan", `
		const parts = await Promise.all([0, 1, 2].map((i) => tasks.add(i, { key: "part " + i })));
		return tasks.add(input + parts[0] + 10 * parts[1] + 100 * parts[2]);`, 322},
	{"replay", `
		const drawn = Math.floor(Math.random() * 1e6) + Date.now();
		return (await tasks.add(await tasks.add(input + drawn))) - drawn;`, 2},
	{"courier", `
		const delivered = ctx.workflows.addressee(input);
		await ctx.sendEvent("parcel", { key: input, payload: { parcel: await tasks.add(input) } });
		return tasks.add(await delivered);`, 3},
	{everything, `
		const { sleep, waitForEvent, waitForAnyEvent, map, workflows, continueAsNew } = ctx;
		if (typeof input === "object") {
			const [second, spare] = [await waitForEvent("gift"), await waitForEvent("gift", { timeout: 0.002 })];
			const again = await waitForAnyEvent(["bonus", "never"], { key: input.n, timeout: 0.002 });
			return spare ?? again ?? input.sum + 10000 * second.gain;
		}
		const first = await waitForEvent("gift");
		await sleep(0.002);
		const twice = async (i, options) => tasks.add(await tasks.flaky(i, options), options);
		const parts = await map(twice, [0, 1, 2], { key: (i) => i, concurrency: 2 });
		const [relayed, detached] = await Promise.all([workflows.relay(input), workflows.nap(0, { detach: true })]);
		const naps = await map(workflows.nap, [5, 6], { key: (i) => i });
		const [doomed] = await Promise.allSettled([workflows.doomed()]);
		const raced = await Promise.race([tasks.add(0), sleep(3600), workflows.stuck()]);
		const any = await Promise.any([Promise.reject(), tasks.add(1)]);
		const bonus = await waitForAnyEvent(["never", "bonus"], { key: input });
		const seen = JSON.stringify([parts, typeof detached, naps, doomed.reason.message, raced, any, bonus.event_type]);
		if (seen !== '[[2,3,4],"string",[6,7],"doomed",1,2,"bonus"]') throw new Error(seen);
		return continueAsNew({ n: input, sum: relayed + 100 * first.gain + 1000 * bonus.payload.gain });`, 23102},
}

// everything is the workload that uses every primitive. It needs the events that startWorkload sends.
const everything = "everything"

// offspring are the workflows that only run as children, with the status in which each must end.
var offspring = map[string]struct{ body, status string }{
	"nap": {`await ctx.sleep(0.002); return tasks.add(input);`, "completed"},
	"relay": {`
		if (input.last) return ctx.workflows.nap(input.last);
		return ctx.continueAsNew({ last: await tasks.add(input) });`, "completed"},
	"addressee": {`
		const { parcel } = await ctx.waitForEvent("parcel", { key: input });
		return (await ctx.waitForEvent("parcel", { key: input, timeout: 0.002 })) ?? tasks.add(parcel);`, "completed"},
	"doomed": {`await tasks.add(0); throw new Error("doomed");`, "failed"},
	"stuck":  {`await ctx.waitForEvent("never");`, "cancelled"},
}

func (l *load) defineWorkloads() {
	l.node.PutTask("add", l.handler.URL, `"retries":0,"timeout":600`)
	l.node.PutTask("flaky", l.handler.URL, `"retries":1,"timeout":600,"backoff":{"base":0.01,"cap":0.01}`)
	for _, w := range workloads {
		l.node.PutWorkflow(w.name, script(w.body))
	}
	for name, child := range offspring {
		l.node.PutWorkflow(name, script(child.body))
	}
}

// startWorkload starts the run whose input is n, and sends it its events: two by its id, and one by type and key.
func (c *caller) startWorkload(n int) {
	w := workloads[n%len(workloads)]
	id := c.start(w.name, n, strconv.Itoa(n+w.gain))
	if w.name == everything {
		c.send(id, "gift", n, 1)
		c.send(id, "gift", n, 2)
		c.send("", "bonus", n, 3, fmt.Sprintf(`"key":"%d"`, n))
	}
	c.pace(id)
}
