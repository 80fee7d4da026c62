import { setTimeout as sleep } from 'node:timers/promises'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Argv } from '../../process/launch.ts'
import { runTool, type ToolOptions } from '../../process/run-tool.ts'

const LOCK_WAIT_MS = 15 * 60_000
const RETRY_MS = 500
/** apt's own `DPkg::Lock::Timeout` covers neither the locks of its lists and archives nor debconf's. */
const LOCK_IS_HELD = /^(E: Could not get lock|dpkg: error: .*lock.* another process|debconf: .*locked by another)/m

const NEVER_PROMPT = {
  DEBIAN_FRONTEND: 'noninteractive',
  APT_LISTBUGS_FRONTEND: 'none',
  APT_LISTCHANGES_FRONTEND: 'none',
  UCF_FORCE_CONFFOLD: '1',
}

/** Runs a program that takes one of the locks of dpkg, apt or debconf, as soon as that lock is free. */
export async function runWhenUnlocked(argv: Argv, log: Logger, options: ToolOptions = {}): Promise<string> {
  const deadline = performance.now() + LOCK_WAIT_MS
  for (let attempt = 0; ; attempt++) {
    const { status, stdout, stderr } = await runTool(argv, {
      ...options,
      realPipes: true,
      env: { ...environment(), ...options.env },
    })
    if (status === 0) return stdout
    if (!LOCK_IS_HELD.test(stderr) || performance.now() > deadline)
      throw new BrineError('failed', `${argv[0]} failed with status ${status}: ${explain(stdout, stderr)}`)
    if (attempt === 0) log.warning(`${argv[0]} is waiting for a lock that another program holds`)
    await sleep(RETRY_MS)
  }
}

function environment(): NodeJS.ProcessEnv {
  return {
    ...NEVER_PROMPT,
    // dpkg refuses to run without the sbin folders, which cron leaves out.
    PATH: [process.env.PATH, '/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin'].filter(Boolean).join(':'),
  }
}

/** apt prints unmet dependencies, and what a failing install script said, on standard output. */
function explain(stdout: string, stderr: string): string {
  const needsContext = /broken packages|Unmet dependencies|returned an error code/.test(stderr)
  return [...(needsContext ? stdout.trim().split('\n').slice(-20) : []), stderr.trim()].join('\n')
}
