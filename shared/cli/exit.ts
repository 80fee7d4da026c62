import { BrineError, describeError, type ErrorCode, isSystemError } from '../base/errors/brine-error.ts'
import { printable } from '../base/text/terminal.ts'

/** The same in every command and output mode. docs/commands.md lists them. */
export const Exit = {
  success: 0,
  /** A function or state failed, or the command could not do what was asked. */
  failed: 1,
  noMatch: 2,
  /** Nothing failed, but a target did not run the job to its end. */
  incomplete: 3,
  usage: 64,
  /** The master cannot be reached, or cannot do the work at present. */
  unavailable: 69,
  denied: 77,
} as const

const EXIT_BY_CODE: Partial<Record<ErrorCode, number>> = { unavailable: Exit.unavailable, denied: Exit.denied }

export function exitCodeOf(error: unknown): number {
  return (error instanceof BrineError && EXIT_BY_CODE[error.code]) || Exit.failed
}

/** Runs a command to its exit status. An error becomes one message on standard error. */
export async function runCommand(name: string, main: () => Promise<number>): Promise<void> {
  // A reader that has seen enough, such as `head`, or a log collector that restarts, is no reason to crash.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      if (stream === process.stdout && !isSystemError(error, 'EPIPE')) process.exit(Exit.failed)
    })
  }
  try {
    process.exitCode = await main()
  } catch (error) {
    process.stderr.write(`${name}: ${printable(describeError(error))}\n`)
    process.exitCode = exitCodeOf(error)
  }
}

/**
 * Ends a finished command once its output is written. A Redis client that was closed goes on through its list of silent
 * Sentinels, and a name look-up cannot be called off; either would keep the operator waiting for seconds.
 */
export function exitWhenWritten(): void {
  process.stderr.write('', () => process.stdout.write('', () => process.exit()))
}
