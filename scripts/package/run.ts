import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { type ProgramOptions, runProgram } from '../../shared/system/process/run-program.ts'

/** Gives a program's output, and throws if it fails. */
export async function run(argv: readonly [string, ...string[]], options?: ProgramOptions): Promise<string> {
  const { status, stdout, stderr } = await runProgram(argv, options)
  if (status !== 0) throw new BrineError('failed', `${argv[0]} ended with status ${status}:\n${stdout}${stderr}`)
  return stdout.toString().trim()
}
