import { basename } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { traceCommand } from '../../shared/system/log/trace.ts'
import { type ProgramOptions, runProgram } from '../../shared/system/process/run-program.ts'
import { findIdentity, homeOrRoot, identityVariables } from './identity.ts'
import { type Argv, prepareLaunch } from './launch.ts'
import { runPiped } from './run-piped.ts'
import { which } from './which.ts'

export interface ToolOptions extends Omit<ProgramOptions, 'env'> {
  /** Runs with this user's groups and HOME, and in that home unless `cwd` is given. No profile is read. */
  readonly user?: string
  readonly group?: string
  /** Added to this process's environment. An undefined value removes a variable. */
  readonly env?: NodeJS.ProcessEnv
  readonly umask?: number
  /** For a program that runs other people's scripts, which may write to /dev/stderr. It costs one more process. */
  readonly realPipes?: boolean
}

/** For a program that may fetch with git. Under `brine-call`, git and ssh would ask their questions on its terminal. */
export const GIT_NEVER_PROMPTS = { GIT_TERMINAL_PROMPT: '0', SSH_ASKPASS_REQUIRE: 'force', SSH_ASKPASS: '/bin/false' }

export interface ToolResult {
  readonly status: number
  readonly stdout: string
  readonly stderr: string
}

/** Runs a program whose output is to be parsed, so in the C locale. Throws if it cannot start or runs out of time. */
export async function runTool(argv: Argv, options: ToolOptions = {}): Promise<ToolResult> {
  const identity = await findIdentity(options.user, options.group)
  const cwd = options.cwd ?? (identity && homeOrRoot(identity.home))
  const inherited = identity ? { ...withoutSession(process.env), ...identityVariables(identity) } : process.env
  const env = { ...inherited, LC_ALL: 'C', LANGUAGE: 'C', ...options.env }
  const [name, ...args] = argv
  const program = name.includes('/') || options.env?.PATH !== undefined ? name : (which(name) ?? name)
  const launch = prepareLaunch({ argv: [program, ...args], env, cwd }, { identity, umask: options.umask })
  const startedAt = performance.now()
  const { status, stdout, stderr, timedOut } = options.realPipes
    ? await runPiped(launch, options)
    : await runProgram(launch.argv, { ...options, cwd, env: launch.env })
  traceCommand({ program, line: argv, startedAt }, { status, timedOut })
  if (timedOut) throw new BrineError('failed', `${basename(name)} timed out after ${(options.timeoutMs ?? 0) / 1000} s`)
  return { status, stdout: stdout.toString(), stderr: stderr.toString() }
}

/** Like `runTool`, but gives standard output, and a non-zero status is an error. The error omits the arguments. */
export async function runChecked(argv: Argv, options?: ToolOptions): Promise<string> {
  const { status, stdout, stderr } = await runTool(argv, options)
  if (status === 0) return stdout
  const said = stderr.trim() || stdout.trim()
  throw new BrineError('failed', `${basename(argv[0])} failed with status ${status}${said && `: ${said}`}`)
}

/** These point into the folders of whoever started Brine. */
function withoutSession(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^(XDG_|SUDO_|SSH_AUTH_SOCK$|MAIL$)/.test(name)))
}
