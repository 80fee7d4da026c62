import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { accessSync, closeSync, constants, fchmodSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { constants as os, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises'
import { BrineError, messageOf } from '../../../shared/errors/brine-error.ts'
import {
  type ProgramOptions,
  type ProgramResult,
  runProgram,
  signalGroup,
} from '../../../shared/process/run-program.ts'
import type { Launch } from './launch.ts'
import { which } from './which.ts'

export interface PipedOptions extends Pick<ProgramOptions, 'stdin' | 'timeoutMs' | 'onOutput'> {
  /** Sends both streams down one pipe, which keeps their order. */
  readonly mergeStderr?: boolean
}

/** How long to go on reading after a command exits, in case a daemon that it started still holds its pipes. */
const PIPE_GRACE_MS = 250

const MAX_OUTPUT_BYTES = 256 * 2 ** 20

const STREAMS = ['stdout', 'stderr'] as const

/**
 * Like `runProgram`, for what users write. Node's own "pipes" are sockets: with those, `echo > /dev/stderr` fails,
 * and bash takes itself for a remote login and reads ~/.bashrc.
 */
export async function runPiped(
  { argv: [program, ...args], env, cwd }: Launch,
  options: PipedOptions,
): Promise<ProgramResult> {
  const { stdin, timeoutMs, mergeStderr, onOutput } = options
  const { input, pipes } = await openStreams(stdin)
  const collect = (stream: 'stdout' | 'stderr'): Collector =>
    new Collector(pipes[stream].read, (chunk) => onOutput?.(chunk, stream))
  const [stdout, stderr] = [collect('stdout'), collect('stderr')]
  const drained = Promise.all([stdout.closed, stderr.closed])
  const grace = new AbortController()
  let deadline: NodeJS.Timeout | undefined
  try {
    const stdio = [input, pipes.stdout.write, pipes[mergeStderr ? 'stdout' : 'stderr'].write]
    const child = closingAfter([input, pipes.stdout.write, pipes.stderr.write], () =>
      spawn(program, args, { env, cwd, stdio, detached: timeoutMs !== undefined }),
    )
    await once(child, 'spawn').catch((error: unknown) => {
      throw new BrineError('failed', `cannot start the command: ${messageOf(error)}`)
    })
    const pid = child.pid ?? 0
    let timedOut = false
    const expire = (): void => {
      timedOut = signalGroup(pid, 'SIGKILL')
    }
    if (timeoutMs !== undefined) deadline = setTimeout(expire, timeoutMs)
    await once(child, 'exit')
    clearTimeout(deadline)
    // One more turn after the timer, so that a stalled event loop cannot cut off output that is already written.
    await Promise.race([drained, delay(PIPE_GRACE_MS, null, grace).then(() => nextTurn())])
    const status = child.signalCode === null ? (child.exitCode ?? 0) : -os.signals[child.signalCode]
    return { pid, status, timedOut, stdout: stdout.bytes(), stderr: stderr.bytes() }
  } finally {
    grace.abort()
    stdout.stop()
    stderr.stop()
  }
}

/** Reads one pipe. Past the limit it closes its end, so that the writer gets SIGPIPE. */
class Collector {
  readonly closed: Promise<unknown>
  readonly #reader: Socket
  readonly #chunks: Buffer[] = []
  #size = 0

  constructor(fd: number, onChunk: (chunk: Buffer) => void) {
    this.#reader = new Socket({ fd, writable: false }).on('data', (chunk: Buffer) => {
      this.#size += chunk.length
      if (this.#size > MAX_OUTPUT_BYTES) return this.stop()
      this.#chunks.push(chunk)
      onChunk(chunk)
    })
    this.closed = once(this.#reader, 'close')
  }

  bytes(): Buffer {
    if (this.#size <= MAX_OUTPUT_BYTES) return Buffer.concat(this.#chunks)
    throw new BrineError('limit', `the command wrote more than ${MAX_OUTPUT_BYTES} bytes of output`)
  }

  stop(): void {
    this.#reader.destroy()
  }
}

function closingAfter<T>(descriptors: readonly number[], work: () => T): T {
  try {
    return work()
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor)
  }
}

interface Pipe {
  readonly read: number
  readonly write: number
}

/** Their names are gone on return. They are open to all, for a command that runs as another user and reopens them. */
async function openStreams(
  stdin: PipedOptions['stdin'],
): Promise<{ input: number; pipes: Record<'stdout' | 'stderr', Pipe> }> {
  const folder = mkdtempSync(join(memoryFolder(), 'brine-'))
  const at = (name: string): string => join(folder, name)
  const openPipe = (name: string): Pipe => ({
    read: openSync(at(name), constants.O_RDONLY | constants.O_NONBLOCK),
    write: openSync(at(name), constants.O_WRONLY),
  })
  try {
    const made = await runProgram([which('mkfifo') ?? 'mkfifo', '-m', '666', ...STREAMS.map(at)])
    if (made.status !== 0) throw new BrineError('failed', made.stderr.toString().trim())
    if (stdin !== undefined) writeFileSync(at('stdin'), stdin)
    const input = openSync(stdin === undefined ? '/dev/null' : at('stdin'), 'r')
    if (stdin !== undefined) fchmodSync(input, 0o444)
    return { input, pipes: { stdout: openPipe('stdout'), stderr: openPipe('stderr') } }
  } finally {
    rmSync(folder, { recursive: true })
  }
}

/** Input may be secret, and commands are most needed when the disk is full. */
function memoryFolder(): string {
  try {
    accessSync('/dev/shm', constants.W_OK)
    return '/dev/shm'
  } catch {
    return tmpdir()
  }
}
