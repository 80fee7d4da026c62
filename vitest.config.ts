import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

/** Suites that need more than Node. Each has a script of its own, and CI runs them all. */
const SEPARATE_SUITES = ['host', 'programs', 'browser', 'cluster', 'upgrade', 'salt']

/** The host suite's files that also run against the newest releases of their programs. */
const ON_NEWEST_RELEASES = ['packages/{apt,dnf,pkg}', 'databases/postgres'].map((name) => `test/host/${name}.test.ts`)

export default defineConfig({
  test: {
    // Tests wait on conditions; these limits only end a test that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Vitest would leave a core free, but these tests spend much of their time waiting for other processes.
    maxWorkers: availableParallelism(),
    projects: [
      {
        extends: true,
        test: {
          name: 'node',
          globalSetup: 'test/support/name-other-suites.ts',
          // Whatever is in no other suite, so that a misplaced test still runs.
          include: ['test/**/*.test.ts'],
          exclude: [...SEPARATE_SUITES, 'platforms'].map((name) => `test/${name}/**`),
        },
      },
      ...SEPARATE_SUITES.map((name) => ({
        extends: true as const,
        test: { name, include: [`test/${name}/**/*.test.ts`] },
      })),
      // Too slow for CI.
      {
        extends: true,
        test: {
          name: 'platforms',
          include: ['test/platforms/**/*.test.ts', ...ON_NEWEST_RELEASES],
          env: { BRINE_HOST_RELEASE: 'sid' },
        },
      },
    ],
  },
})
