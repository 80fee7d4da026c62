import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync } from 'node:fs'
import { Socket } from 'node:net'
import { BrineError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { awaitProgram, type ProgramResult } from '../../shared/system/process/await-program.ts'
import { recordOutput } from '../../shared/system/process/program-records.ts'
import type { ProgramOptions } from '../../shared/system/process/run-program.ts'
import type { Launch } from './launch.ts'
import { openInput, type Pipe, takeOutputPipes } from './pipes.ts'

interface PipedOptions extends Omit<ProgramOptions, 'cwd' | 'env'> {
  /** Sends both streams down one pipe, which keeps their order. */
  readonly mergeStderr?: boolean
}

/**
 * Like `runProgram`, for what users write. Node's own "pipes" are sockets: with those, `echo > /dev/stderr` fails,
 * and bash takes itself for a remote login and reads ~/.bashrc.
 */
export async function runPiped(
  { argv: [program, ...args], env, cwd }: Launch,
  options: PipedOptions,
): Promise<ProgramResult> {
  const { stdin, timeoutMs, mergeStderr } = options
  const pipes = await takeOutputPipes()
  const reader = ({ read }: Pipe): Socket => new Socket({ fd: read, writable: false })
  const streams = { stdout: reader(pipes.stdout), stderr: reader(pipes.stderr) }
  const forgetOutputs = [pipes.stdout, pipes.stderr].map(({ write }) => recordOutput(write))
  try {
    const child = closingAfter([pipes.stdout.write, pipes.stderr.write], () => {
      const input = openInput(stdin)
      const stdio = [input, pipes.stdout.write, pipes[mergeStderr ? 'stdout' : 'stderr'].write]
      return closingAfter([input], () => spawn(program, args, { env, cwd, stdio, detached: timeoutMs !== undefined }))
    })
    await once(child, 'spawn').catch((error: unknown) => {
      throw new BrineError('failed', `cannot start the command: ${messageOf(error)}`)
    })
    return await awaitProgram(child, streams, 'the command', options)
  } finally {
    for (const forget of forgetOutputs) forget()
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
