import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["bin/", ".satay/"] },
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
    // Workflows have the language's own globals, and these.
    files: ["examples/**"],
    languageOptions: { globals: { console: "readonly", crypto: "readonly" } },
  },
  {
    files: ["internal/api/docs/**"],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, SwaggerUIBundle: "readonly" } },
  },
];
