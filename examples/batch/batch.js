export default async function (rows, { tasks }) {
  return {
    bare_key: await tasks.insert_under_bare_key(rows),
    key_per_row: await tasks.insert_under_key_per_row(rows),
  };
}
