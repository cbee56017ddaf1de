import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

/** What workflows have beside the language's own globals. */
const WORKFLOW_GLOBALS = [
  "AbortController", "AbortSignal", "atob", "btoa", "clearTimeout", "console", "crypto", "DOMException", "Event",
  "EventTarget", "performance", "queueMicrotask", "self", "setTimeout", "structuredClone", "TextDecoder", "TextEncoder",
  "URL", "URLSearchParams",
];

export default typescript.config(
  { ignores: ["bin/", ".satay/", "**/dist/", "clients/typescript/src/schema.ts"] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: "error",
      "max-len": ["error", { code: 120 }],
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["**/*.{ts,tsx,mts}"],
    extends: [typescript.configs.recommended],
    rules: { "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }] },
  },
  {
    files: ["examples/**", "internal/script/testdata/**", "tests/packages/**"],
    languageOptions: { globals: Object.fromEntries(WORKFLOW_GLOBALS.map((name) => [name, "readonly"])) },
  },
  {
    files: ["tools/web-libraries/src/**"],
    languageOptions: { globals: { InternalError: "readonly", platform: "readonly" } },
  },
  {
    files: [
      "clients/typescript/test/**", "examples/handlers/node/**", "examples/*/handler.mjs", "tests/node/**",
      "tests/properties/**",
    ],
    languageOptions: { globals: globals.nodeBuiltin },
  },
  {
    files: ["internal/api/docs/**"],
    languageOptions: { globals: { ...globals.browser, SwaggerUIBundle: "readonly" } },
  },
);
