import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 2,
    expect: { requireAssertions: true, poll: { timeout: 45_000, interval: 50 } },
    // Tests that import 'countersign' get the built package as Node would load it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
