package released

// workflows are those that a new fixture gets. A fixture that exists has its own sources in its store.
var workflows = map[string]string{
	"order": `export default async function (order, { tasks }) {
		const reserved = await tasks.step({ reserve: true });
		const paid = await tasks.pay(order);
		return { reserved, paid, shipped: await tasks.step({ ship: true }) };
	}`,

	"calls": `export default async function (input, { tasks }) {
		return [await tasks.step("before"), await tasks[input.task](input), await tasks.step("after")];
	}`,

	"sleeper": `export default async function (input, { tasks, sleep }) {
		const before = await tasks.step(input);
		await sleep(1.5 * 86400);
		return { after: await tasks.pay(before), woke: new Date().toISOString().slice(0, 10) };
	}`,

	"approval": `export default async function (key, { tasks, waitForEvent, waitForAnyEvent }) {
		const approved = await waitForEvent("approved", { timeout: 1.5 * 86400 });
		if (approved === null) return "expired";
		const rest = await Promise.all([
			waitForEvent("note", { timeout: 3600 }),
			waitForEvent("note", { timeout: 3600 }),
			waitForAnyEvent(["paid", "declined"], { key, timeout: 3600 }),
		]);
		await tasks.step(rest[2]);
		return { approved, notes: rest.slice(0, 2) };
	}`,

	"gated": `export default async function (input, { tasks, waitForEvent }) {
		await tasks.step("before");
		await waitForEvent("go");
		return tasks.pay(input);
	}`,

	"fan_out": `export default function (items, { tasks, map }) {
		return map(tasks.pay, items, { key: (item) => item.id, concurrency: 2 });
	}`,

	"parent": `export default async function (order, { workflows }) {
		const first = await workflows.order("first", { key: "first" });
		await workflows.sleeper("detached", { detach: true });
		return [first, await workflows.order(order), await workflows.steps("last")];
	}`,

	"chain": `export default async function (left, { tasks, sleep, continueAsNew }) {
		await tasks.step({ left });
		await sleep(86400);
		return left === 0 ? "lift-off" : continueAsNew(left - 1);
	}`,

	"report": `export default (region, { tasks, scheduledAt }) => tasks.step({ region, scheduledAt })`,

	"buggy": `export default async function (_, { tasks }) {
		const order = await tasks.pay({ id: 7 });
		return tasks.step(order.lines.length);
	}`,

	// Under write redaction the token that it computes is on no journal, so only a replay can send it again.
	"login": `export default async function ({ password, hold }, { tasks }) {
		const session = await tasks.step({ secret: "s-" + 6 * 7 });
		await tasks.pay({ token: "t-" + 6 * 7, hold });
		return tasks.step({ seen: [password, session.secret] });
	}`,

	"saga": `export default async function (_, { tasks, sleep }) {
		await tasks.pay({ charge: 42 }, { shield: true });
		try {
			await sleep(30 * 86400);
		} finally {
			await tasks.pay({ refund: 42, hold: true }, { shield: true });
			await tasks.step("apologise", { shield: true });
		}
	}`,

	"dunning": `export default async function ({ outage }, { tasks, sleep }) {
		for (const [day, next] of [[1, 3], [3, 7], [7, 14]]) {
			try {
				return await tasks.pay({ day, decline: true });
			} catch {
				await sleep((next - day) * 86400);
			}
		}
		await tasks.step({ mail: "last notice", outage });
		return "closed";
	}`,

	"refunding": `export default async function (_, { tasks }) {
		await tasks.pay({ charge: 42 });
		try {
			await tasks.step({ ship: true, outage: true });
		} catch (cause) {
			await tasks.pay({ refund: 42 });
			throw new Error("not shipped", { cause });
		}
		return "shipped";
	}`,

	"approved_later": `export default async function (_, { tasks, waitForEvent }) {
		await waitForEvent("go");
		await tasks.pay({ outage: true });
		return waitForEvent("approved");
	}`,

	"mailing": `export default async function (people, { tasks, map }) {
		const mail = (to) => tasks.step({ to, at: new Date(), outage: to === "ben" });
		const sent = await map(mail, people, { key: (to) => to, concurrency: 1, collect: true });
		return sent.map((answer) => answer.to ?? "failed");
	}`,

	// The rest depend on how the release ran JavaScript. Its localeCompare decides who is paid first.
	"payroll": `export default async function ({ firm, outage }, { tasks, sleep }) {
		const paid = [];
		for (const name of ["adam", "Zoe"].sort((a, b) => a.localeCompare(b))) {
			if (paid.length > 0) await sleep(86400);
			paid.push((await tasks.pay({ firm, name, outage: outage && paid.length > 0 })).name);
		}
		return paid;
	}`,

	"platform": `const attempt = (f) => {
		try {
			return f();
		} catch (error) {
			return "threw " + error.name;
		}
	};
	const instant = new Date("2026-03-01T20:00:00Z");
	const probe = () => ({
		set: new Set([1, 2]),
		map: new Map([["a", 1]]),
		date: attempt(() => instant.toLocaleDateString("en-CA", { timeZone: "Asia/Singapore" })),
		time: attempt(() => instant.toLocaleString("en-GB", { timeZone: "America/New_York" })),
		number: attempt(() => (1234.5).toLocaleString("de-DE")),
		globals: [typeof URL, typeof Intl, typeof process],
		parsed: String(JSON.parse("1234567890123456789")),
		bigint: attempt(() => JSON.stringify(12345678901234567890n)),
		timeout: attempt(() => typeof setTimeout(() => {}, 1)),
		random: Math.random(),
		uuid: crypto.randomUUID(),
	});
	export default async function ({ outage }, { tasks, sleep }) {
		const pass = async (value) => {
			try {
				return await tasks.step({ value });
			} catch (error) {
				return "threw " + error.name;
			}
		};
		const before = [await tasks.step(probe()), await pass(/a+/g), await pass(new Date(NaN))];
		await sleep(86400);
		const after = [await pass(/a+/g), await pass(new Date(NaN))];
		await tasks.pay({ ...probe(), outage });
		return { before, after, last: probe() };
	}`,

	"generator": `export default async function (_, { tasks, waitForEvent }) {
		async function* pages() {
			try {
				for (let page = 0; ; page++) yield await tasks.step({ page });
			} finally {
				await tasks.step("close the cursor");
			}
		}
		for await (const _ of pages()) break;
		const next = await tasks.step("after the loop");
		await waitForEvent("go");
		return [next, await tasks.step("last")];
	}`,

	"two_branches": `export default async function (_, { tasks, sleep }) {
		const undo = (what, asks) => tasks.pay({ undo: what, ...asks }, { shield: true });
		const branch = async (cleanUp) => {
			try {
				await sleep(30 * 86400);
			} finally {
				await cleanUp();
			}
		};
		const undoRoom = async () => {
			await undo("first half of the room", { late: true });
			await undo("second half of the room", { hold: true });
		};
		await Promise.all([
			branch(() => undo("the flight")),
			branch(() => Promise.all([undoRoom(), undo("the car", { hold: true })])),
		]);
	}`,

	"racing": `export default async function (_, { waitForEvent, sleep }) {
		for (let turn = 1; ; turn++) {
			const message = await Promise.race([waitForEvent("m"), sleep(turn === 1 ? 60 : 365 * 86400)]);
			if (message) return { turn, message };
		}
	}`,
}
