import { fileURLToPath } from 'node:url'
import { run } from '../../scripts/package/run.ts'

/** The first commit of each released set of formats, oldest first. What they stored must open in this one. */
export const RELEASES = ['393d2eb']
export const RELEASE_BUILD_LIMIT_MS = 15 * 60_000

/** The folder of a release's checkout, which is built the first time. */
export function buildRelease(commit: string): Promise<string> {
  return run([fileURLToPath(new URL('build-release.sh', import.meta.url)), commit])
}
