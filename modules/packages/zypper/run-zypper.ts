import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { runUntilUnlocked } from '../system/locks.ts'
import { parseComplaints } from './parse.ts'

export const STATUS = { noRepositories: 6, notFound: 104, skippedRepositories: 106 }
/** Besides plain success: that patches are waiting, or that the host or zypper should be restarted. */
const SUCCESSES = [0, 100, 101, 102, 103]
const LOCK_IS_HELD = /System management is locked/

interface ZypperOptions {
  readonly env?: NodeJS.ProcessEnv
  /** Further statuses that are no failure. */
  readonly tolerated?: readonly number[]
}

/** Gives zypper's XML. Even a question takes its lock. */
export async function runZypper(
  args: readonly string[],
  log: Logger,
  { env, tolerated = [] }: ZypperOptions = {},
): Promise<string> {
  const argv = ['zypper', '--non-interactive', '--xmlout', ...args] as const
  const { status, stdout, stderr } = await runUntilUnlocked(argv, LOCK_IS_HELD, log, { env })
  if ([...SUCCESSES, ...tolerated].includes(status)) return stdout
  const causes = [...parseComplaints(stdout), stderr].join('\n').trim()
  throw new BrineError('failed', `zypper failed with status ${status}: ${causes}`)
}
