export default async function (day, { tasks, map }) {
  const stores = await tasks.list_stores(day);
  const load = async (store, options) => {
    const takings = await tasks.extract_takings({ day, store }, options);
    return tasks.load_takings(takings, options);
  };
  const results = await map(load, stores, { key: (store) => store, collect: true });
  const failed = stores.filter((_, i) => results[i] instanceof Error);
  if (failed.length > 0) throw new Error(`not loaded: ${failed.join(", ")}`);
  return { loaded: stores.length };
}
