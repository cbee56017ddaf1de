/**
 * Tells the team of a run that has failed.
 * @param {{ run_id: string, workflow_name: string, error: { message: string } }} failure
 * @param {import("../../clients/typescript/workflow.js").Context} ctx
 */
export default function ({ run_id, workflow_name, error }, { tasks }) {
  return tasks.post_to_chat({ text: `Run ${run_id} of ${workflow_name} failed: ${error.message}` });
}
