export default async function (edit, { tasks }) {
  return tasks.index_document(edit);
}
