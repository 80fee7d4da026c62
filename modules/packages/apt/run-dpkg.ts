import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Argv } from '../../process/launch.ts'
import type { ToolOptions } from '../../process/run-tool.ts'
import { runUntilUnlocked } from '../system/locks.ts'

/** apt's own `DPkg::Lock::Timeout` covers neither the locks of its lists and archives nor debconf's. */
const LOCK_IS_HELD = /^(E: Could not get lock|dpkg: error: .* locked by |debconf: .*locked by another)/m

const NEVER_PROMPT = {
  DEBIAN_FRONTEND: 'noninteractive',
  APT_LISTBUGS_FRONTEND: 'none',
  APT_LISTCHANGES_FRONTEND: 'none',
  UCF_FORCE_CONFFOLD: '1',
}

/** Runs a program that takes one of the locks of dpkg, apt or debconf, as soon as that lock is free. */
export async function runWhenUnlocked(argv: Argv, log: Logger, options: ToolOptions = {}): Promise<string> {
  const env = { ...environment(), ...options.env }
  const { status, stdout, stderr } = await runUntilUnlocked(argv, LOCK_IS_HELD, log, { ...options, env })
  if (status === 0) return stdout
  throw new BrineError('failed', `${argv[0]} failed with status ${status}: ${explain(stdout, stderr)}`)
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
  const needsContext =
    /broken packages|Unmet dependencies|Unable to (correct problems|satisfy dependencies)|returned an error code/.test(
      stderr,
    )
  return [...(needsContext ? stdout.trim().split('\n').slice(-20) : []), stderr.trim()].join('\n')
}
