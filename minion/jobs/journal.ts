import { existsSync, readdirSync, renameSync } from 'node:fs'
import { readFile, rm, stat, truncate, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { remember } from '../../shared/collections/remember.ts'
import { loadOrMakeKey } from '../../shared/crypto/minion-keys.ts'
import { Vault } from '../../shared/crypto/vault.ts'
import { isSystemError, unlessMissing } from '../../shared/errors/brine-error.ts'
import { makePrivateDirectory, syncDirectory, writePrivateFile } from '../../shared/files/private-files.ts'
import { identityOf, isAlive } from '../../shared/process/process-identity.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { interruptedReport } from './reports.ts'

/** How far a job has come on this minion. */
export type Standing = 'unknown' | 'admitted' | 'started' | 'finished'

/** What the daemon needs of its disk. Entries are named by job id. */
export interface JobRecords {
  standing(jid: string): Standing
  admit(jid: string): Promise<void>
  withdraw(jid: string): Promise<void>
  /** The entries whose report the master has not acknowledged, oldest first. */
  undelivered(): string[]
  readReport(name: string): Promise<Report | undefined>
  /** `generation` is that of the store which acknowledged it. */
  markDelivered(name: string, generation?: string): Promise<void>
  /** Makes a delivered report undelivered again. False if its contents are no longer kept. */
  offerAgain(jid: string): Promise<boolean>
  /** Does that to all of them if the store's generation is new, as after a restore or a failover. True if it was. */
  meetGeneration(generation: string): Promise<boolean>
}

const KEEP_REPORTS_MS = 3600_000
const KEEP_REPORTS_BYTES = 32 * 2 ** 20
const KEEP_IDS = 1000

/** A run that the minion began has an id of its own, which must not be taken for one of the master's. */
const OWN_SUFFIX = '-own'

/** Holds the generation under which every delivered report was acknowledged. */
const GENERATION_FILE = '.generation'

type Marks = Map<string, string>

/**
 * The minion's memory of its jobs, shared by the daemon and the job processes. Each step is a file, and renames are
 * what decide races:
 *
 *     JID.admitted -> JID.started.PROCESS, then JID.report -> JID.delivered (emptied after a while)
 */
export class Journal implements JobRecords {
  /** Reports of interrupted jobs that the disk would not take. A new daemon makes them again. */
  readonly #unwritten = new Map<string, Report>()

  static async open(folder: string): Promise<Journal> {
    await makePrivateDirectory(folder)
    return new Journal(folder)
  }

  private constructor(private readonly folder: string) {}

  standing(jid: string): Standing {
    // Asked first, because a scan can miss both names of a file that a job's process is renaming.
    if (existsSync(this.#path(jid, 'admitted'))) return 'admitted'
    const entries = this.#scan()
    const marks = entries.get(jid)
    if (marks === undefined) return isBeyondMemory(jid, entries) ? 'finished' : 'unknown'
    return marks.has('report') || marks.has('delivered') ? 'finished' : 'started'
  }

  /** Not synced: if a power cut loses it, the job had not started, and is reported as interrupted. */
  admit(jid: string): Promise<void> {
    return writeFile(this.#path(jid, 'admitted'), '', { mode: 0o600 })
  }

  withdraw(jid: string): Promise<void> {
    return rm(this.#path(jid, 'admitted'), { force: true })
  }

  /** Takes an admitted job for this process. Of all who try, ever, one gets true. */
  async start(jid: string): Promise<boolean> {
    const taken = moved(this.#path(jid, 'admitted'), this.#path(jid, `started.${identityOf(process.pid)}`))
    if (taken) await syncDirectory(this.folder)
    return taken
  }

  /** Gives the entry's name. */
  async finish(report: Report): Promise<string> {
    const name = entryName(report)
    await writePrivateFile(this.#path(name, 'report'), (await this.#vault()).lock(pack(report)))
    return name
  }

  /** Writes a report for each job whose process died without one. Gives the jobs that are still running. */
  async reap(): Promise<string[]> {
    const running: string[] = []
    for (const [jid, marks] of this.#scan()) {
      const process = marks.get('started')
      if (process === undefined || marks.has('report') || marks.has('delivered')) continue
      if (isAlive(process)) running.push(jid)
      // It may have written its report and ended since the scan.
      else if (this.standing(jid) === 'started' && !this.#unwritten.has(jid))
        await this.interrupt(jid, 'its process ended without a result')
    }
    return running
  }

  /** Ends a started job that has no report. The master hears of it even if the disk is full. */
  async interrupt(name: string, reason: string): Promise<void> {
    const report = interruptedEntry(name, reason)
    await this.finish(report).catch((error: unknown) => {
      if (!isSystemError(error)) throw error
      this.#unwritten.set(name, report)
    })
  }

  /** The process that is running a job, which an earlier daemon may have started. */
  pidOf(jid: string): number | undefined {
    const identity = this.#scan().get(jid)?.get('started')
    return identity !== undefined && isAlive(identity) ? Number.parseInt(identity, 10) : undefined
  }

  undelivered(): string[] {
    return [...namesWith('report', this.#scan()), ...this.#unwritten.keys()]
  }

  async readReport(name: string): Promise<Report | undefined> {
    const bytes = await unlessMissing(readFile(this.#path(name, 'report')))
    if (bytes === undefined) return this.#unwritten.get(name)
    const vault = await this.#vault()
    try {
      const report = unpack(vault.unlock(bytes)) as Report
      if (report.payload.length > 0) return report
    } catch {
      // Answered below, like a file that reads as something else.
    }
    return interruptedEntry(name, "its report was damaged on the minion's disk")
  }

  async markDelivered(name: string, generation?: string): Promise<void> {
    // A full disk must not hold up the spool; each heartbeat tries again, and says so.
    const meet = async (): Promise<unknown> => generation && this.meetGeneration(generation).catch(() => {})
    await meet()
    const now = new Date()
    // It is kept for a while from now, however long it waited in the spool.
    await unlessMissing(utimes(this.#path(name, 'report'), now, now))
    const isSpooled = moved(this.#path(name, 'report'), this.#path(name, 'delivered'))
    // Renaming its empty mark needs no room.
    if (this.#unwritten.has(name) && !isSpooled)
      moved(this.#path(name, `started.${this.#scan().get(name)?.get('started')}`), this.#path(name, 'delivered'))
    this.#unwritten.delete(name)
    // News of a failover may have overtaken this acknowledgement from the old primary.
    await meet()
  }

  async offerAgain(name: string): Promise<boolean> {
    const kept = await unlessMissing(stat(this.#path(name, 'delivered')))
    if (kept?.size) moved(this.#path(name, 'delivered'), this.#path(name, 'report'))
    return existsSync(this.#path(name, 'report'))
  }

  async meetGeneration(generation: string): Promise<boolean> {
    const path = join(this.folder, GENERATION_FILE)
    if ((await unlessMissing(readFile(path, 'utf8'))) === generation) return false
    const offerAll = async (): Promise<void> => {
      for (const name of namesWith('delivered', this.#scan())) await this.offerAgain(name)
    }
    // Emptied first, so that a crash leaves the work to be done again, and a full disk keeps it from starting.
    await writePrivateFile(path, '')
    await offerAll()
    await writePrivateFile(path, generation)
    // For what was marked as delivered in between.
    await offerAll()
    return true
  }

  /** Bounds what delivered jobs take up. Undelivered reports are never dropped. */
  async trim(): Promise<void> {
    const entries = this.#scan()
    // Left by a daemon that stopped before its claim, of a job that then expired.
    for (const jid of namesWith('admitted', entries)) if (isBeyondMemory(jid, entries)) await this.withdraw(jid)
    const kept = { bytes: 0, ids: 0 }
    for (const name of namesWith('delivered', entries).reverse()) {
      const path = this.#path(name, 'delivered')
      const process = entries.get(name)?.get('started')
      if (process !== undefined) await rm(this.#path(name, `started.${process}`), { force: true })
      const { size = 0, mtimeMs = 0 } = (await unlessMissing(stat(path))) ?? {}
      kept.bytes += size
      const stale = kept.bytes > KEEP_REPORTS_BYTES || Date.now() - mtimeMs > KEEP_REPORTS_MS
      if (name.endsWith(OWN_SUFFIX) ? stale : ++kept.ids > KEEP_IDS) await rm(path, { force: true })
      else if (stale && size > 0) await unlessMissing(truncate(path))
    }
  }

  /** Reports hold arguments and unmasked results. The key is the spool's own, so that a new minion key loses none. */
  async #vault(): Promise<Vault> {
    return new Vault((await loadOrMakeKey(join(this.folder, '.key'))).secretKey, 'minion')
  }

  #path(name: string, mark: string): string {
    return join(this.folder, `${name}.${mark}`)
  }

  #scan(): Map<string, Marks> {
    const entries = new Map<string, Marks>()
    for (const file of readdirSync(this.folder).sort()) {
      const [name, mark, detail = ''] = file.split('.')
      if (name && mark) remember(entries, name, () => new Map()).set(mark, detail)
    }
    return entries
  }
}

export function entryName({ jid, origin }: Pick<Report, 'jid' | 'origin'>): string {
  return origin === 'master' ? jid : jid + OWN_SUFFIX
}

function interruptedEntry(name: string, reason: string): Report {
  return {
    ...interruptedReport(name.replace(OWN_SUFFIX, ''), reason),
    origin: name.endsWith(OWN_SUFFIX) ? 'minion' : 'master',
  }
}

function namesWith(mark: string, entries: ReadonlyMap<string, Marks>): string[] {
  return [...entries].filter(([, marks]) => marks.has(mark)).map(([name]) => name)
}

/** Job ids rise, so one below all that are remembered may have run and been forgotten. */
function isBeyondMemory(jid: string, entries: ReadonlyMap<string, Marks>): boolean {
  const delivered = namesWith('delivered', entries).filter((name) => !name.endsWith(OWN_SUFFIX))
  return delivered.length >= KEEP_IDS && delivered.every((name) => name > jid)
}

/** Synchronous, so that it cannot fall in the middle of a scan, which could then miss the job and start it again. */
function moved(from: string, to: string): boolean {
  try {
    renameSync(from, to)
    return true
  } catch (error) {
    if (isSystemError(error, 'ENOENT')) return false
    throw error
  }
}
