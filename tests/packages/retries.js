import pLimit from "p-limit";
import pRetry, { AbortError } from "p-retry";

import { held } from "./hold.js";

const pause = (/** @type {number} */ delay) => new Promise((resolve) => setTimeout(resolve, delay));

export default held(async () => {
  const limit = pLimit(2), failures = [];
  const flaky = (/** @type {number} */ attempt) => (attempt < 3 ? Promise.reject(new Error(`no ${attempt}`)) : attempt);
  const down = () => Promise.reject(new Error("down"));
  return {
    pLimit: await Promise.all([1, 2, 3, 4].map((n) => limit(() => pause(1).then(() => n * 2)))),
    pRetry: [
      await pRetry(flaky, { minTimeout: 1, onFailedAttempt: ({ error }) => void failures.push(error.message) }),
      failures, await pRetry(() => Promise.reject(new AbortError("final"))).catch(String),
      await pRetry(down, { minTimeout: 3_600_000, signal: AbortSignal.timeout(5) }).catch((error) => error.name),
    ],
  };
});
