import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { type FileHandle, open } from 'node:fs/promises'
import { BrineError } from '../../base/errors/brine-error.ts'

/** An exclusive kernel lock. It ends when `file` is closed or its holder dies, so it cannot go stale. */
export interface FileLock {
  /** The locked file, where the holder may note who it is. A child that inherits the descriptor holds the lock too. */
  readonly file: FileHandle
  release(): Promise<void>
}

/** Takes the lock, or gives undefined if someone else has it. */
export function tryLock(path: string): Promise<FileLock | undefined> {
  return lockWith(path, ['-n'])
}

export async function waitForLock(path: string, signal?: AbortSignal): Promise<FileLock> {
  const lock = await lockWith(path, [], signal)
  if (lock === undefined) throw new BrineError('failed', `could not lock ${path}`)
  return lock
}

/** Node has no flock(2). flock(1) locks the open file that it shares with us, and the lock stays when it exits. */
async function lockWith(path: string, flags: readonly string[], signal?: AbortSignal): Promise<FileLock | undefined> {
  const file = await open(path, 'a+', 0o600)
  let status: unknown
  try {
    const flock = spawn('flock', ['-x', ...flags, '3'], { stdio: ['ignore', 'ignore', 'ignore', file.fd], signal })
    ;[status] = await once(flock, 'exit')
  } finally {
    if (status !== 0) await file.close()
  }
  if (status === 0) return { file, release: () => file.close() }
  if (status === 1) return undefined
  throw new BrineError('failed', `could not lock ${path}: flock ended with status ${status}`)
}
