/** @import { HookDelivery, Workflow } from "../../clients/typescript/workflow.js" */

const REMINDERS = 3;
const DAYS_BETWEEN = 3;

/**
 * Reminds a customer of an invoice until it is paid.
 * @type {Workflow<HookDelivery>}
 */
export default async function ({ body }, { tasks, waitForEvent }) {
  if (body.type !== "invoice.payment_failed") return "nothing to chase";
  const invoice = body.data.object;

  for (let reminder = 1; reminder <= REMINDERS; reminder++) {
    await tasks.remind({ to: invoice.customer_email, text: `Reminder ${reminder}: ${invoice.id} is unpaid.` });

    // The provider tries the card again by itself. Each new failure is an event, and must not move the next reminder.
    const next = Date.now() + DAYS_BETWEEN * 86_400_000;
    while (Date.now() < next) {
      const delivery = await waitForEvent("hook:stripe", { timeout: (next - Date.now()) / 1000 });
      if (delivery?.body.type === "invoice.paid") return "paid";
    }
  }
  return "unpaid";
}
