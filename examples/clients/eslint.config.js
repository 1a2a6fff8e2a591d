import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  { files: ["**/*.{ts,mts}"], extends: [ts.configs.recommended] },
  { files: ["report/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["report/**"], languageOptions: { globals: globals.node } },
);
