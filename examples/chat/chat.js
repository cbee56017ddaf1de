/** @typedef {{ from: "user" | "agent" | "tool", text: string }} Line */

// So few that the example soon continues as new. A real chat would take some hundreds.
const MESSAGES_PER_RUN = 2;
const MAX_TOOL_CALLS = 5;
const REMEMBERED_LINES = 40;
const APPROVAL_SECONDS = 24 * 60 * 60;
const NEEDS_APPROVAL = ["refund"];

/**
 * @param {{ history?: Line[] } | null} input
 * @param {import("@satay/client/workflow").Context} ctx
 */
export default async function (input, ctx) {
  const history = input?.history ?? [];
  /** @type {{ id: string, decide: (approved: boolean) => void } | null} */
  let question = null;

  // The page names the question that it answers, so a click in a stale tab approves nothing else.
  ctx.onEvent("approval", ({ id, approved }) => {
    if (!question || question.id !== id) throw new RangeError("this question is not open");
    question.decide(approved === true);
    question = null;
    return { approved: approved === true };
  });

  /** @param {Line} line */
  function say(line) {
    history.push(line);
    ctx.emit("line", line);
  }

  /** @param {string} text */
  async function isApproved(text) {
    const id = crypto.randomUUID();
    ctx.setState({ phase: "asking", question: { id, text } });
    const decision = new Promise((decide) => (question = { id, decide }));
    const approved = await Promise.race([decision, ctx.sleep(APPROVAL_SECONDS)]);
    question = null;
    ctx.setState({ phase: "working" });
    return approved === true;
  }

  async function answer() {
    for (let calls = 0; calls < MAX_TOOL_CALLS; calls++) {
      const { text, tool, order } = await ctx.tasks.think({ history });
      if (!tool) return text;
      const allowed = !NEEDS_APPROVAL.includes(tool) || (await isApproved(`Allow ${tool} of order ${order}?`));
      say({ from: "tool", text: allowed ? await ctx.tasks[tool]({ order }) : `The ${tool} was not approved.` });
    }
    return "I could not finish that.";
  }

  for (let messages = 0; messages < MESSAGES_PER_RUN; messages++) {
    ctx.setState({ phase: "listening" });
    // The payload comes from a browser, so nothing about it is taken on trust.
    const text = String((await ctx.waitForEvent("message")).text).slice(0, 2000);
    say({ from: "user", text });
    if (text === "bye") return "The user has left.";
    ctx.setState({ phase: "working" });
    say({ from: "agent", text: await answer() });
  }
  return ctx.continueAsNew({ history: history.slice(-REMEMBERED_LINES) });
}
