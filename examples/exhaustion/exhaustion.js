export default async function (input, { tasks }) {
  return tasks.call_dead_host(input);
}
