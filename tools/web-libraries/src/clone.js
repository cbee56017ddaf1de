import "core-js-pure/modules/web.structured-clone.js";
import path from "core-js-pure/internals/path.js";

export const { structuredClone } = path;
