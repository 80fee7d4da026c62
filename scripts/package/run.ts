import { BrineError } from '../../shared/errors/brine-error.ts'
import { runProgram } from '../../shared/process/run-program.ts'

/** Gives a program's output, and throws if it fails. */
export async function run(argv: readonly [string, ...string[]], cwd?: string): Promise<string> {
  const { status, stdout, stderr } = await runProgram(argv, { cwd })
  if (status !== 0) throw new BrineError('failed', `${argv[0]} ended with status ${status}:\n${stderr}`)
  return stdout.toString().trim()
}
