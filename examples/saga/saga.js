export default async function ({ order, cents, card, address, hold = 0 }, { tasks, sleep }) {
  const undo = [];

  // A shielded call is retried until its outcome is known, so a cancel cannot leave a charge in doubt.
  async function step(task, input, compensation, inputFor) {
    const result = await task(input, { shield: true });
    undo.unshift(() => compensation(inputFor(result), { shield: true }));
    await sleep(0); // This is not shielded, so it throws if the run is being cancelled.
    return result;
  }

  try {
    await step(tasks.reserve_stock, { order }, tasks.release_stock, () => ({ order }));
    const payment = { amount: cents, source: card, metadata: { order } };
    const charge = await step(tasks.create_charge, payment, tasks.create_refund, ({ id }) => ({ charge: id }));
    await sleep(hold);
    await step(tasks.ship_parcel, { order, address }, tasks.recall_parcel, () => ({ order }));
    return { charge: charge.id };
  } catch (error) {
    for (const compensate of undo) await compensate();
    throw error;
  }
}
