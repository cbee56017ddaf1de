const HOUR = 60 * 60;
const DAY = 24 * HOUR;

export default async function (expense, { tasks, sleep, waitForEvent }) {
  await sleep(8 * HOUR);
  await tasks.ask_approver(expense);
  const decision = await waitForEvent("decision", { timeout: 3 * DAY });
  if (decision === null) return { outcome: "timed out" };
  if (decision.approved !== true) return { outcome: "rejected", by: decision.by };
  return { outcome: "approved", by: decision.by, receipt: await tasks.reimburse(expense) };
}
