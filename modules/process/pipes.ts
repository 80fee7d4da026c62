import { accessSync, constants, fchmodSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { isMainThread } from 'node:worker_threads'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { which } from './which.ts'

// What is opened here has no name left, and is open to all, for a command that runs as another user and reopens it.

export interface Pipe {
  readonly read: number
  readonly write: number
}

export type OutputPipes = Readonly<Record<'stdout' | 'stderr', Pipe>>

/** A worker thread keeps none in stock, since they would stay open once it is stopped. */
const MAX_BATCH = isMainThread ? 16 : 1

const unused: OutputPipes[] = []
let taken = 0
let restocking: Promise<unknown> | undefined

/**
 * Real pipes, which the caller must close. Node cannot make one, and starting `mkfifo` costs as much as a short command,
 * so a process that runs many commands makes them in ever larger batches.
 */
export async function takeOutputPipes(): Promise<OutputPipes> {
  taken++
  for (;;) {
    const pipes = unused.pop()
    if (pipes !== undefined) return pipes
    restocking ??= makeOutputPipes(Math.min(taken, MAX_BATCH))
      .then((made) => unused.push(...made))
      .finally(() => {
        restocking = undefined
      })
    await restocking
  }
}

/** A descriptor from which `contents` can be read. */
export function openInput(contents: string | Uint8Array | undefined): number {
  if (contents === undefined) return openSync('/dev/null', 'r')
  const folder = makeScratchFolder()
  try {
    writeFileSync(join(folder, 'stdin'), contents)
    const input = openSync(join(folder, 'stdin'), 'r')
    fchmodSync(input, 0o444)
    return input
  } finally {
    rmSync(folder, { recursive: true })
  }
}

async function makeOutputPipes(count: number): Promise<OutputPipes[]> {
  const folder = makeScratchFolder()
  const pairs = Array.from({ length: count }, (_, n) => [`${folder}/${n}.out`, `${folder}/${n}.err`] as const)
  try {
    const made = await runProgram([which('mkfifo') ?? 'mkfifo', '-m', '666', ...pairs.flat()])
    if (made.status !== 0) throw new BrineError('failed', made.stderr.toString().trim())
    return pairs.map(([stdout, stderr]) => ({ stdout: openPipe(stdout), stderr: openPipe(stderr) }))
  } finally {
    rmSync(folder, { recursive: true })
  }
}

function openPipe(path: string): Pipe {
  return { read: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), write: openSync(path, constants.O_WRONLY) }
}

function makeScratchFolder(): string {
  return mkdtempSync(join(memoryFolder(), 'brine-'))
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
