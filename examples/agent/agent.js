const MAX_TURNS = 10;

export default async function ({ question, style }, { tasks }) {
  const notes = [];
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const { look_up } = await tasks.plan_next({ question, notes });
    if (look_up === null) return tasks.write_answer({ notes, style });
    notes.push(await tasks.look_up_price(look_up));
  }
  throw new Error(`no answer in ${MAX_TURNS} turns`);
}
