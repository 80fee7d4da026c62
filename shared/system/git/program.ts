import { join } from 'node:path'
import { BrineError } from '../../base/errors/brine-error.ts'
import { type ProgramOptions, runProgram } from '../process/run-program.ts'

/** The variables of git that say how to reach a remote. The others would point it at another repository, or log credentials. */
const INHERITED = /^GIT_(SSH|SSL_|PROXY_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|EXEC_PATH$)/

const SETTINGS = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.fsync': 'objects',
  // Git shows progress only for a pack that it keeps, and a slow fetch must not pass for a silent one.
  'fetch.unpackLimit': '1',
  'protocol.ext.allow': 'never',
  // Jobs and rollbacks may need a commit that was forced away, and the reflog says which branch it was on.
  'core.logAllRefUpdates': 'always',
  'gc.pruneExpire': 'never',
  'gc.reflogExpire': 'never',
  'gc.reflogExpireUnreachable': 'never',
  'gc.cruftPacks': 'true',
  'gc.autoDetach': 'false',
}

export function mirrorPath(folder: string, mirror: string): string {
  return join(folder, `${mirror}.git`)
}

/** The environment for running git on a bare repository. `settings` win over the user's own configuration of git. */
export function gitEnvironment(repository: string, settings: readonly [string, string][] = []): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_') || INHERITED.test(name))
  const all = [...Object.entries(SETTINGS), ...settings]
  const numbered = all.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ])
  return {
    ...Object.fromEntries([...inherited, ...numbered]),
    GIT_CONFIG_COUNT: String(all.length),
    GIT_DIR: repository,
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_TERMINAL_PROMPT: '0',
    LC_ALL: 'C',
  }
}

/** Runs a command that needs no network, and gives its output. */
export async function runGit(
  repository: string,
  args: readonly string[],
  options: Pick<ProgramOptions, 'stdin' | 'maxOutputBytes'> = {},
): Promise<Buffer> {
  const { status, stdout, stderr } = await runProgram(['git', ...args], { ...options, env: gitEnvironment(repository) })
  if (status !== 0) throw new BrineError('failed', `git ${args[0]} failed in ${repository}: ${String(stderr).trim()}`)
  return stdout
}
