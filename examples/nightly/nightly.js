export default async function (night, { tasks }) {
  const sales = await tasks.extract_sales(night);
  for (const sale of sales) {
    await tasks.load_sale(sale);
  }
  return { loaded: sales.length };
}
