// Error.captureStackTrace, which classes of errors written for Node call without asking whether it exists.

import { define } from "./globals.js";

/**
 * @param {object} target
 * @param {Function} [above] Its frame, and those within it, are left out.
 */
function captureStackTrace(target, above) {
  const frames = `${new Error().stack}`.split("\n").slice(1);
  const last = frames.findIndex((frame) => frame.startsWith(`    at ${above?.name} (`));
  define(target, "stack", frames.slice(last + 1).join("\n"));
}

define(Error, "captureStackTrace", captureStackTrace);
