import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { accessSync, closeSync, constants, fchmodSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { BrineError, messageOf } from '../../../shared/errors/brine-error.ts'
import { awaitProgram, type ProgramResult } from '../../../shared/process/await-program.ts'
import { type ProgramOptions, runProgram } from '../../../shared/process/run-program.ts'
import type { Launch } from './launch.ts'
import { which } from './which.ts'

interface PipedOptions extends Omit<ProgramOptions, 'cwd' | 'env'> {
  /** Sends both streams down one pipe, which keeps their order. */
  readonly mergeStderr?: boolean
}

const STREAMS = ['stdout', 'stderr'] as const

/**
 * Like `runProgram`, for what users write. Node's own "pipes" are sockets: with those, `echo > /dev/stderr` fails,
 * and bash takes itself for a remote login and reads ~/.bashrc.
 */
export async function runPiped(
  { argv: [program, ...args], env, cwd }: Launch,
  options: PipedOptions,
): Promise<ProgramResult> {
  const { stdin, timeoutMs, mergeStderr } = options
  const { input, pipes } = await openStreams(stdin)
  const reader = ({ read }: Pipe): Socket => new Socket({ fd: read, writable: false })
  const streams = { stdout: reader(pipes.stdout), stderr: reader(pipes.stderr) }
  try {
    const stdio = [input, pipes.stdout.write, pipes[mergeStderr ? 'stdout' : 'stderr'].write]
    const child = closingAfter([input, pipes.stdout.write, pipes.stderr.write], () =>
      spawn(program, args, { env, cwd, stdio, detached: timeoutMs !== undefined }),
    )
    await once(child, 'spawn').catch((error: unknown) => {
      throw new BrineError('failed', `cannot start the command: ${messageOf(error)}`)
    })
    return await awaitProgram(child, streams, 'the command', options)
  } finally {
    streams.stdout.destroy()
    streams.stderr.destroy()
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
