import { close, closeSync, constants, mkdirSync, open, openSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { promisify } from 'node:util'

/** Where a log goes. It is opened for each batch of lines. The synchronous calls are for a process that is exiting. */
export interface Destination {
  /** The most that one write takes, unless a single message is longer. */
  readonly batchBytes: number
  open(): Promise<number>
  openSync(): number
  close(descriptor: number): Promise<void>
  closeSync(descriptor: number): void
}

/** A pipe keeps a write of this size whole, though a daemon and its jobs write to it at once. */
const PIPE_BUF = 4096

export const standardError: Destination = {
  batchBytes: PIPE_BUF,
  open: async () => unblockStandardError(),
  openSync: unblockStandardError,
  close: async () => {},
  closeSync: () => {},
}

/**
 * Node makes a pipe or socket non-blocking once, but starting a child that inherits it undoes that. A write to a full
 * one would then hold a thread of the pool, which Node waits for when it exits. There is no public call for this.
 */
function unblockStandardError(): number {
  const stream = process.stderr as typeof process.stderr & { _handle?: { setBlocking?(blocking: boolean): void } }
  if (!stream.isTTY) stream._handle?.setBlocking?.(false)
  return stream.fd
}

const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK
const FOLDER = { recursive: true, mode: 0o750 }

/** Because it is opened each time, it can be rotated under a running daemon. */
export function logFile(path: string): Destination {
  return {
    batchBytes: 2 ** 16,
    async open() {
      await mkdir(dirname(path), FOLDER)
      return promisify(open)(path, APPEND, 0o600)
    },
    openSync() {
      mkdirSync(dirname(path), FOLDER)
      return openSync(path, APPEND, 0o600)
    },
    close: promisify(close),
    closeSync,
  }
}
