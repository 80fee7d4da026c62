import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { BrineError, isSystemError } from '../../base/errors/brine-error.ts'
import { awaitProgram, type ProgramResult, type Supervision } from './await-program.ts'

export interface ProgramOptions extends Supervision {
  readonly cwd?: string
  /** The whole environment; this process's own if left out. */
  readonly env?: NodeJS.ProcessEnv
  readonly stdin?: string | Uint8Array
}

/** Runs a program with no shell and no terminal to prompt on. A non-zero status is a result, not an error. */
export async function runProgram(
  argv: readonly [string, ...string[]],
  options: ProgramOptions = {},
): Promise<ProgramResult> {
  const [program, ...args] = argv
  const { cwd, env, timeoutMs } = options
  const child = spawn(program, args, { cwd, env, detached: timeoutMs !== undefined })
  await started(child, program, cwd)
  // A program need not read its input.
  child.stdin.on('error', () => {}).end(options.stdin)
  return awaitProgram(child, { stdout: child.stdout, stderr: child.stderr }, `'${program}'`, options)
}

async function started(child: ChildProcess, program: string, cwd: string | undefined): Promise<void> {
  try {
    await once(child, 'spawn')
  } catch (error) {
    if (!isSystemError(error)) throw error
    if (error.code !== 'ENOENT') throw new BrineError('failed', `cannot run '${program}': ${error.code}`)
    throw new BrineError(
      'not_found',
      `cannot run '${program}': no such program${cwd === undefined ? '' : `, or no folder ${cwd}`}`,
    )
  }
}
