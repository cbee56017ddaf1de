const BETWEEN_REMINDERS_MS = 3 * 24 * 60 * 60 * 1000;
const MOST_REMINDERS = 2;

export default async function ({ customer }, { tasks, waitForAnyEvent }) {
  const unpaid = new Set();
  const reminders = [];
  let remindAt = Date.now() + BETWEEN_REMINDERS_MS;
  do {
    const timeout = Math.max(0, remindAt - Date.now()) / 1000;
    const event = await waitForAnyEvent(["payment_failed", "invoice_paid"], { timeout });
    if (event?.event_type === "payment_failed") {
      unpaid.add(event.payload);
    } else if (event) {
      unpaid.delete(event.payload);
    } else if (reminders.length < MOST_REMINDERS) {
      reminders.push(await tasks.send_reminder({ customer, invoices: [...unpaid] }));
      remindAt = Date.now() + BETWEEN_REMINDERS_MS;
    } else {
      return { outcome: "unpaid", invoices: [...unpaid], reminders };
    }
  } while (unpaid.size > 0);
  return { outcome: "paid", reminders };
}
