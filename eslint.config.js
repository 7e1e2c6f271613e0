import js from "@eslint/js";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  // The type checker finds undefined names, and knows the browser's.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
  {
    // These files are joined into one script, so each uses the others' top-level names.
    files: ["crates/drivers/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
