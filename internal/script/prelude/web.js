// The globals of a web worker that need no outside world.

import { define } from "./globals.js";

define(globalThis, "self", globalThis);
