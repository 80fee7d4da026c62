import { statSync } from 'node:fs'
import { BrineError, type ErrorCode, isSystemError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { notifyParent, serveParent } from '../../shared/system/process/worker-thread.ts'
import type { StoreOperations, StoreOptions, StoreReads, StoreWrites } from '../core/store.ts'
import { Database } from './database.ts'
import { jobWrites } from './job-writes.ts'
import { keyWrites } from './key-writes.ts'
import { reads } from './reads.ts'
import { recordWrites } from './records.ts'

export interface ThreadSetup {
  readonly path: string
  readonly options: StoreOptions
}

export interface Operation {
  readonly id: number
  readonly name: keyof StoreOperations | 'nextExpiry' | 'backup' | 'close'
  readonly args: readonly unknown[]
}

export type OperationResult =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly code: ErrorCode; readonly message: string }

/** The reply has the results of all its operations, except for a backup, whose result follows as a notice. */
export interface Batch {
  readonly operations: readonly Operation[]
  /** The master's time, which need not be the system's. */
  readonly now: number
}

/** These strike before the commit record is written, so the transaction is certainly not applied. */
const NO_ROOM = ['SQLITE_FULL', 'SQLITE_IOERR_WRITE', 'SQLITE_IOERR_SHMSIZE']

/**
 * Serves batches of operations. All the writes of a batch share one transaction, and so one sync of the disk. If a whole
 * batch is rejected, the store cannot be used any more.
 */
export function serveStore({ path, options }: ThreadSetup): void {
  let opening: Promise<StoreThread> | undefined
  serveParent(async (batch: Batch) => {
    try {
      opening ??= Database.open(path).then((db) => new StoreThread(path, db, options))
      return (await opening).perform(batch)
    } catch (error) {
      throw new BrineError('failed', error instanceof BrineError ? error.message : fatalMessage(path, error))
    }
  })
}

export function fatalMessage(path: string, error: unknown): string {
  if (isSystemError(error, 'ERR_DLOPEN_FAILED'))
    return `SQLite cannot be loaded, as happens after a change of Node. The store is unharmed: install Brine again, or run 'npm rebuild' in its folder.\n${messageOf(error)}`
  const cause = `the store ${path} cannot be used: ${messageOf(error)}.`
  if (isSystemError(error, ...NO_ROOM, 'ENOSPC')) return `${cause} Make room on its disk, and start the master again.`
  return `${cause} Check the disk and start the master again; if the fault stays, restore a backup: brine-run store.restore FILE`
}

class StoreThread {
  readonly #reads: StoreReads
  readonly #writes: StoreWrites
  readonly #inode: number

  constructor(
    private readonly path: string,
    private readonly db: Database,
    options: StoreOptions,
  ) {
    this.#reads = reads(db)
    this.#writes = { ...keyWrites(db), ...jobWrites(db, options), ...recordWrites(db) }
    this.#inode = statSync(path).ino
  }

  perform({ operations, now }: Batch): OperationResult[] {
    this.db.now = now
    const results = this.#commit(operations.filter(({ name }) => name in this.#writes))
    // Reads come after the commit, so they see only what is durable, and still work on a full disk.
    for (const operation of operations) {
      if (operation.name in this.#reads) results.push(apply(this.#reads, operation))
      else if (operation.name === 'backup') void this.#backup(operation).then(notifyParent)
      else if (operation.name === 'close') {
        this.db.connection.close()
        results.push({ id: operation.id, value: undefined })
      }
    }
    return results
  }

  #commit(writes: readonly Operation[]): OperationResult[] {
    if (writes.length === 0) return []
    // SQLite would go on writing to a file that has lost its name, and all of it would be gone at the next start.
    if (statSync(this.path, { throwIfNoEntry: false })?.ino !== this.#inode)
      throw new Error('the file was removed or replaced while in use')
    try {
      return this.db.connection.transaction(() => writes.map((write) => apply(this.#writes, write))).immediate()
    } catch (error) {
      const locked = isSystemError(error, 'SQLITE_BUSY')
      if (!locked && !isSystemError(error, ...NO_ROOM)) throw error
      const cause = locked
        ? 'another program has locked it'
        : `its disk is full or cannot be written (${messageOf(error)})`
      return writes.map(({ id }) => ({
        id,
        code: 'unavailable',
        message: `nothing can be stored in ${this.path}: ${cause}`,
      }))
    }
  }

  async #backup({ id, args: [path] }: Operation): Promise<OperationResult> {
    try {
      return { id, value: await this.db.backup(String(path)) }
    } catch (error) {
      const cause = isSystemError(error, 'EEXIST') ? 'it exists already' : messageOf(error)
      return { id, code: 'failed', message: `cannot write the backup ${path}: ${cause}` }
    }
  }
}

function apply(operations: StoreReads | StoreWrites, { id, name, args }: Operation): OperationResult {
  return { id, value: Reflect.apply(Reflect.get(operations, name), undefined, args) }
}
