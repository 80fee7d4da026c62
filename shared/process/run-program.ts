import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { BrineError, isSystemError } from '../errors/brine-error.ts'

export interface ProgramOptions {
  readonly cwd?: string
  /** The whole environment; this process's own if left out. */
  readonly env?: NodeJS.ProcessEnv
  readonly stdin?: string | Uint8Array
  /** After this long, the program and everything that it started are killed. */
  readonly timeoutMs?: number
  /** Output past this size kills the program and is an error. */
  readonly maxOutputBytes?: number
  readonly onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void
}

export interface ProgramResult {
  readonly pid: number
  /** The exit status, or the negated number of the signal that ended it. */
  readonly status: number
  readonly stdout: Buffer
  readonly stderr: Buffer
  readonly timedOut: boolean
}

/** How long to go on reading after a program exits, in case a daemon that it started still holds its pipes. */
const PIPE_GRACE_MS = 250
const MAX_OUTPUT_BYTES = 256 * 2 ** 20

/** Runs a program with no shell and no terminal to prompt on. A non-zero status is a result, not an error. */
export async function runProgram(
  argv: readonly [string, ...string[]],
  options: ProgramOptions = {},
): Promise<ProgramResult> {
  const [program, ...args] = argv
  const { cwd, env, timeoutMs, maxOutputBytes = MAX_OUTPUT_BYTES } = options
  const child = spawn(program, args, { cwd, env, detached: timeoutMs !== undefined })
  await started(child, program, cwd)

  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] }
  let outputBytes = 0
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) => {
      outputBytes += chunk.length
      if (outputBytes > maxOutputBytes) {
        child[stream].destroy()
        child.kill('SIGKILL')
        return
      }
      output[stream].push(chunk)
      options.onOutput?.(chunk, stream)
    })
  }
  // A program need not read its input.
  child.stdin.on('error', () => {}).end(options.stdin)

  const pid = child.pid ?? 0
  let timedOut = false
  const deadline =
    timeoutMs === undefined
      ? undefined
      : setTimeout(() => {
          timedOut = signalGroup(pid, 'SIGKILL')
        }, timeoutMs)
  const status = await ended(child)
  clearTimeout(deadline)
  if (outputBytes > maxOutputBytes)
    throw new BrineError('limit', `'${program}' wrote more than ${maxOutputBytes} bytes of output`)
  return { pid, status, stdout: Buffer.concat(output.stdout), stderr: Buffer.concat(output.stderr), timedOut }
}

/** Signals a process group; false if it is gone. */
export function signalGroup(leader: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-leader, signal)
  } catch (error) {
    if (isSystemError(error, 'ESRCH')) return false
    throw error
  }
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

function ended(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => {
    let grace: NodeJS.Timeout | undefined
    const stopReading = (): void => {
      child.stdout?.destroy()
      child.stderr?.destroy()
    }
    // The immediate comes after one more poll, so that a stalled event loop cannot cut off output already written.
    child.once('exit', () => {
      grace = setTimeout(() => setImmediate(stopReading), PIPE_GRACE_MS)
    })
    child.once('close', (code, signal) => {
      clearTimeout(grace)
      resolve(signal === null ? (code ?? 0) : -constants.signals[signal])
    })
  })
}
