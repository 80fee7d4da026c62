import { readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { coalesce } from '../base/async/coalesce.ts'
import { ifPresent, messageOf } from '../base/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../system/files/private-files.ts'
import type { Logger } from '../system/log/logger.ts'
import type { Stamp } from './clock.ts'

/** How far one entry of a schedule has come. */
export interface EntryRecord {
  /** Names the next run of an interval, so that the masters of a cluster agree on it. */
  readonly turn: string
  /** When it was last due, or else first seen. */
  readonly since: Stamp
  readonly intervalMs: number
  /** The latest times of `cron`, `when` or `once` that have had their run. */
  readonly done: readonly number[]
}

/** What a schedule keeps across restarts. */
export interface ScheduleMemory {
  /** Whether other schedulers keep the same records. */
  readonly isShared: boolean
  read(name: string): Promise<EntryRecord | undefined>
  write(name: string, record: EntryRecord): Promise<void>
  keepOnly(names: ReadonlySet<string>): Promise<void>
}

/** The records of one scheduler. What cannot be written is still known until the process ends. */
export class FileMemory implements ScheduleMemory {
  readonly isShared = false
  #records = new Map<string, EntryRecord>()
  readonly #save = coalesce(async () => {
    await makePrivateDirectory(dirname(this.path))
    await writePrivateFile(this.path, JSON.stringify([...this.#records]))
  })

  constructor(
    private readonly path: string,
    log: Logger,
  ) {
    try {
      this.#records = new Map(JSON.parse(ifPresent(() => readFileSync(path, 'utf8')) ?? '[]'))
    } catch (error) {
      log.warning(`the schedule's intervals count from now, because ${path} cannot be read: ${messageOf(error)}`)
    }
  }

  async read(name: string): Promise<EntryRecord | undefined> {
    return this.#records.get(name)
  }

  write(name: string, record: EntryRecord): Promise<void> {
    this.#records.set(name, record)
    return this.#save()
  }

  async keepOnly(names: ReadonlySet<string>): Promise<void> {
    const others = [...this.#records.keys()].filter((name) => !names.has(name))
    for (const name of others) this.#records.delete(name)
    if (others.length > 0) await this.#save()
  }
}
