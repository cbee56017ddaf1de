/** The service's refusals speak of the members of a request. These are the same things as the forms name them. */
const TERMS: [RegExp, string][] = [
  [/send force: true/g, "force the retry"],
  [/name it under harmless/g, "list it as harmless"],
  [/send from: last_failure/g, "go on from the last failure"],
  [/ with from: last_failure or first_failure/g, ", by going on from the last or the first failure"],
  [/say where to cut with before_task or fork_point_seq/g, "open a step and fork from there"],
  [/give a code_version from GET \S+/g, "choose another version"],
  [/this key or run_id/g, "this idempotency key"],
  [/ask for that one run/g, "open it"],
  [/[;,] (and )?GET \/v1\/.*/g, ""],
  [/\bcode_version\b/g, "version"],
  [/\bworkflow_input\b/g, "the input"],
  [/\bevent_type\b/g, "the type"],
];

export const inFormWords = (detail: string): string =>
  TERMS.reduce((text, [term, words]) => text.replace(term, words), detail);
