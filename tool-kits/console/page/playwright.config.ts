import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  testMatch: process.env.BENCHMARK ? "*.bench.ts" : "*.spec.ts",
  outputDir: "../../../target/console-failures",
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  // These only end a test that hangs.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1360, height: 860 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
});
