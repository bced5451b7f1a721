import { defineConfig } from 'vitest/config';

const common = {
  testTimeout: 90_000,
  hookTimeout: 90_000,
  expect: { requireAssertions: true, poll: { timeout: 45_000, interval: 50 } },
  // Tests that import 'countersign' get the built package as Node would load it.
  server: { deps: { external: [/\/dist\//] } },
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    projects: [
      { test: { ...common, name: 'all' } },
      // Where money moves, again with row locks. TEST_DATABASE=postgres does the same for any other file.
      {
        test: {
          ...common,
          name: 'postgres',
          include: ['test/{ledger,gate,replay}.test.ts'],
          env: { TEST_DATABASE: 'postgres' },
        },
      },
    ],
  },
});
