import { existsSync, readFileSync } from 'node:fs'
import { open, readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { ifPresent, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { makePrivateDirectory, syncDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'

/** About a million and a half ids. */
const KEEP_BYTES = 32 * 2 ** 20
const DAY_DIGITS = 8

/** Holds an id below which jobs have been forgotten, and the generation of the master's store at that time. */
const HORIZON_FILE = 'horizon'

/** The ids of jobs that ran and have left the journal, in a file for each day that they were sent on. */
export class PastJobs {
  constructor(private readonly folder: string) {}

  get exists(): boolean {
    return existsSync(this.folder)
  }

  /**
   * A store offers a claimed job again only if it was restored from an older copy, which changes its generation. So a
   * job from before the horizon may have run only if the generation has changed since.
   */
  mayHaveRun(jid: string, generation: string | undefined): boolean {
    if (this.#read(jid.slice(0, DAY_DIGITS))?.includes(`\n${jid}`)) return true
    const [horizon = '', then] = this.#read(HORIZON_FILE)?.split('\n') ?? []
    return jid < horizon && generation !== then
  }

  /** Durable once it resolves. */
  async add(jids: readonly string[], generation: string | undefined): Promise<void> {
    await makePrivateDirectory(this.folder)
    if (jids.length === 0) return
    const days = new Map<string, string[]>()
    for (const jid of jids) appendTo(days, jid.slice(0, DAY_DIGITS), jid)
    for (const [day, ids] of days) {
      const file = await open(join(this.folder, day), 'a', 0o600)
      try {
        // The line break comes first, so that a write which was cut short spoils no later one.
        await file.writeFile(ids.map((jid) => `\n${jid}`).join(''))
        await file.sync()
      } finally {
        await file.close()
      }
    }
    await syncDirectory(this.folder)
    await this.#dropOldestDays(generation)
  }

  async forgetBelow(jid: string, generation: string | undefined): Promise<void> {
    await makePrivateDirectory(this.folder)
    const [horizon = '', then] = this.#read(HORIZON_FILE)?.split('\n') ?? []
    if (jid > horizon) await writePrivateFile(join(this.folder, HORIZON_FILE), `${jid}\n${then ?? generation}`)
  }

  async #dropOldestDays(generation: string | undefined): Promise<void> {
    const days = (await readdir(this.folder)).filter((name) => /^\d+$/.test(name)).sort()
    let bytes = 0
    for (const day of days.reverse()) {
      bytes += (await unlessMissing(stat(join(this.folder, day))))?.size ?? 0
      if (bytes <= KEEP_BYTES) continue
      await this.forgetBelow(String(Number(day) + 1), generation)
      await rm(join(this.folder, day), { force: true })
    }
  }

  #read(name: string): string | undefined {
    return ifPresent(() => readFileSync(join(this.folder, name), 'latin1'))
  }
}
