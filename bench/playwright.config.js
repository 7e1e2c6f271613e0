import { defineConfig } from "@playwright/test";

const { BENCH_URL, BENCH_OUT, BENCH_TRACE, PROOFRUN_CHROMIUM } = process.env;

export default defineConfig({
  workers: 2,
  fullyParallel: true,
  reporter: "line",
  outputDir: BENCH_OUT,
  use: {
    baseURL: BENCH_URL,
    trace: BENCH_TRACE ? "retain-on-failure" : "off",
    launchOptions: { executablePath: PROOFRUN_CHROMIUM },
  },
});
