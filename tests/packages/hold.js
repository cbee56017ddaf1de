/**
 * Makes a workflow that computes before it waits, so that a restart during the wait has to compute again.
 * @param {() => unknown} compute
 */
export function held(compute) {
  return async (/** @type {unknown} */ _input, /** @type {any} */ { tasks }) => {
    const results = await compute();
    await tasks.hold(results);
    return results;
  };
}
