import { basename } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Argv } from '../../process/launch.ts'
import { runTool, type ToolOptions, type ToolResult } from '../../process/run-tool.ts'

const LOCK_WAIT_MS = 15 * 60_000
const RETRY_MS = 500

/** Runs a package manager again for as long as it fails with the complaint that another program has its lock. */
export async function runUntilUnlocked(
  argv: Argv,
  complaint: RegExp,
  log: Logger,
  options: ToolOptions,
): Promise<ToolResult> {
  const deadline = performance.now() + LOCK_WAIT_MS
  for (let attempt = 0; ; attempt++) {
    const result = await runTool(argv, { ...options, realPipes: true })
    const isLocked = result.status !== 0 && [result.stderr, result.stdout].some((output) => complaint.test(output))
    if (!isLocked || performance.now() > deadline) return result
    if (attempt === 0) log.warning(`${basename(argv[0])} is waiting for a lock that another program holds`)
    await sleep(RETRY_MS)
  }
}
