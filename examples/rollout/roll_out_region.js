export default async function (target, { tasks, sleep }) {
  await tasks.set_stage({ ...target, stage: "canary" });
  await sleep(60 * 60);
  return tasks.set_stage({ ...target, stage: "live" });
}
