import js from "@eslint/js";
import globals from "globals";

// Paths start from the repository's root, where ESLint is run.
export default [
  js.configs.recommended,
  { files: ["provider/**"], languageOptions: { globals: globals.browser } },
  { files: ["peers/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
