import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import type { Readable } from 'node:stream'
import { BrineError } from '../../base/errors/brine-error.ts'
import { killTree } from './process-tree.ts'
import { recordProgram } from './program-records.ts'

type StreamName = 'stdout' | 'stderr'

export interface Supervision {
  /** After this long, the program and everything that it started are killed. */
  readonly timeoutMs?: number
  /** Output past this size kills the program and is an error. */
  readonly maxOutputBytes?: number
  readonly onOutput?: (chunk: Buffer, stream: StreamName) => void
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

/** Reads the output of a program that has just started, until it ends. With a timeout, it must lead a process group. */
export async function awaitProgram(
  child: ChildProcess,
  streams: Readonly<Record<StreamName, Readable>>,
  label: string,
  { timeoutMs, maxOutputBytes = MAX_OUTPUT_BYTES, onOutput }: Supervision,
): Promise<ProgramResult> {
  let outputBytes = 0
  const collect = (name: StreamName): Buffer[] => {
    const chunks: Buffer[] = []
    streams[name].on('data', (chunk: Buffer) => {
      outputBytes += chunk.length
      if (outputBytes > maxOutputBytes) {
        streams[name].destroy()
        child.kill('SIGKILL')
        return
      }
      chunks.push(chunk)
      onOutput?.(chunk, name)
    })
    return chunks
  }
  const [stdout, stderr] = [collect('stdout'), collect('stderr')]

  const pid = child.pid ?? 0
  let timedOut = false
  const expire = (): void => {
    timedOut = killTree(pid)
  }
  const deadline = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs)
  child.once('exit', () => clearTimeout(deadline))
  const forget = recordProgram(child.pid)
  await ended(child, Object.values(streams)).finally(forget)
  if (outputBytes > maxOutputBytes)
    throw new BrineError('limit', `${label} wrote more than ${maxOutputBytes} bytes of output`)
  const status = child.signalCode === null ? (child.exitCode ?? 0) : -constants.signals[child.signalCode]
  return { pid, status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr), timedOut }
}

async function ended(child: ChildProcess, streams: readonly Readable[]): Promise<void> {
  let grace: NodeJS.Timeout | undefined
  const stopReading = (): void => {
    for (const stream of streams) stream.destroy()
  }
  // The immediate comes after one more poll, so that a stalled event loop cannot cut off output already written.
  child.once('exit', () => {
    grace = setTimeout(() => setImmediate(stopReading), PIPE_GRACE_MS)
  })
  await Promise.all([once(child, 'exit'), ...streams.map((stream) => once(stream, 'close'))])
  clearTimeout(grace)
}
