import { run } from '../../../scripts/package/run.ts'

/** With the Node that runs the tests, however old that has become. */
export function buildPackages(...flags: string[]) {
  return run([process.execPath, '--import', 'tsx', 'scripts/package/main.ts', '--allow-end-of-life', ...flags])
}
