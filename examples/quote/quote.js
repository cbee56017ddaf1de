export default async function (amount, { tasks }) {
  const rate = await tasks.fetch_rate("USD/SGD");
  return tasks.convert({ amount, rate });
}
