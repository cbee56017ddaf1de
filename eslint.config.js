import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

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
    // Workflows have the language's own globals, and these.
    files: ["examples/**"],
    languageOptions: { globals: { console: "readonly", crypto: "readonly" } },
  },
  {
    files: ["clients/typescript/test/**", "examples/handlers/node/**", "tests/properties/**"],
    languageOptions: { globals: globals.nodeBuiltin },
  },
  {
    files: ["internal/api/docs/**"],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, SwaggerUIBundle: "readonly" } },
  },
);
