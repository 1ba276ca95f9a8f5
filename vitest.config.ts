import { defineConfig } from "vitest/config";

// Generous, because a time limit here only ends a test that hangs. Speed is measured in bench/.
const limits = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...limits, name: "node", include: ["test/**/*.test.ts"], exclude: ["test/programs/**"] } },
      { test: { ...limits, name: "programs", include: ["test/programs/**/*.test.ts"] } },
    ],
  },
});
