import { write, writeSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import { isSystemError, messageOf } from '../../base/errors/brine-error.ts'
import type { Destination } from './destinations.ts'
import { FaultLog } from './fault-log.ts'
import type { Formatter } from './formats.ts'
import type { LogEntry, Logger } from './logger.ts'

const MAX_BACKLOG_BYTES = 4 * 2 ** 20
const RETRY_MS = 20
/** How long a process that is exiting waits for a destination that takes nothing. */
const EXIT_PATIENCE_MS = 1000
/** The pipe is full, or the FIFO has no reader. */
const STALLED = ['EAGAIN', 'ENXIO']

/** What is still to be written of some messages, and how many they are. */
interface Batch {
  readonly bytes: Buffer
  readonly count: number
}

const NO_BATCH: Batch = { bytes: Buffer.alloc(0), count: 0 }

const writeAsync = promisify(write)

/**
 * Writes a log from Node's thread pool, one batch at a time, so that the main thread never waits for it. What the
 * destination is too slow for is held up to a limit, and past that is dropped and counted.
 */
export class LogWriter {
  /** Formatted messages, oldest first. */
  #backlog: string[] = []
  #backlogBytes = 0
  #batch = NO_BATCH
  #dropped = 0
  #isOverflowing = false
  #isDraining = false
  /** Whether the thread pool has the batch, and so will write it even if the process exits. */
  #isWriting = false
  readonly #faults: FaultLog

  /** `fallback` is told when the destination cannot be written. */
  constructor(
    private readonly destination: Destination,
    private readonly format: Formatter,
    private readonly fallback: Logger,
  ) {
    this.#faults = new FaultLog(fallback)
  }

  write(entry: LogEntry): void {
    this.#isOverflowing ||= this.#backlogBytes >= MAX_BACKLOG_BYTES
    if (this.#isOverflowing) this.#dropped++
    else this.#hold(entry)
    if (!this.#isDraining) void this.#drain()
  }

  /** Writes what is held before it returns. It is for the end of the process, after which no callback runs. */
  finish(): void {
    if (this.#isWriting) {
      this.#batch = NO_BATCH
      // So that the lines which the thread pool has come first.
      if (this.#backlog.length > 0) sleep(RETRY_MS / 4)
    }
    const deadline = performance.now() + EXIT_PATIENCE_MS
    while (this.#fillBatch() && performance.now() < deadline) {
      try {
        this.#writeBatchSync()
      } catch (error) {
        if (isSystemError(error, ...STALLED)) sleep(RETRY_MS)
        else this.#failed(error)
      }
    }
    const lost = this.#dropped + this.#backlog.length + this.#batch.count
    if (this.#batch.count > 0) this.fallback.error(describeLoss(lost))
  }

  #hold(entry: LogEntry): void {
    const text = this.format(...entry)
    this.#backlog.push(text)
    this.#backlogBytes += Buffer.byteLength(text)
  }

  async #drain(): Promise<void> {
    this.#isDraining = true
    while (this.#fillBatch()) {
      try {
        await this.#writeBatch()
      } catch (error) {
        if (isSystemError(error, ...STALLED)) await setTimeout(RETRY_MS, undefined, { ref: false })
        else this.#failed(error)
      }
    }
    this.#isDraining = false
  }

  /** False if there is nothing to write. */
  #fillBatch(): boolean {
    if (this.#batch.count > 0) return true
    let [count, size] = [0, 0]
    for (const text of this.#backlog) {
      const length = Buffer.byteLength(text)
      if (count > 0 && size + length > this.destination.batchBytes) break
      count++
      size += length
    }
    this.#batch = { bytes: Buffer.from(this.#backlog.splice(0, count).join('')), count }
    this.#backlogBytes -= size
    return count > 0
  }

  async #writeBatch(): Promise<void> {
    const descriptor = await this.destination.open()
    this.#isWriting = true
    try {
      this.#wrote((await writeAsync(descriptor, this.#batch.bytes)).bytesWritten)
    } finally {
      this.#isWriting = false
      await this.destination.close(descriptor)
    }
  }

  #writeBatchSync(): void {
    const descriptor = this.destination.openSync()
    try {
      this.#wrote(writeSync(descriptor, this.#batch.bytes))
    } finally {
      this.destination.closeSync(descriptor)
    }
  }

  #wrote(length: number): void {
    const bytes = this.#batch.bytes.subarray(length)
    this.#batch = bytes.length === 0 ? NO_BATCH : { ...this.#batch, bytes }
    this.#faults.clear()
    // Waiting for half the room makes one gap in the log, and not one after every line.
    if (this.#dropped === 0 || this.#backlogBytes > MAX_BACKLOG_BYTES / 2) return
    this.#hold(['warning', describeLoss(this.#dropped)])
    this.#dropped = 0
    this.#isOverflowing = false
  }

  /** All that is held is given up, and the next message tries again. */
  #failed(error: unknown): void {
    this.#faults.report(`cannot write the log: ${messageOf(error)}`)
    this.#dropped += this.#batch.count + this.#backlog.length
    this.#batch = NO_BATCH
    this.#backlog = []
    this.#backlogBytes = 0
    this.#isOverflowing = false
  }
}

function describeLoss(count: number): string {
  return `dropped ${count} ${count === 1 ? 'line' : 'lines'} that the log could not take`
}

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
}
