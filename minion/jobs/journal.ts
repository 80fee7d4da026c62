import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { readFile, rm, stat, truncate, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { coalesce } from '../../shared/base/async/coalesce.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { ifPresent, isSystemError, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { str } from '../../shared/data/values/repr.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { fromPayload, toPayload } from '../../shared/protocol/payload.ts'
import { loadOrMakeSecret } from '../../shared/system/crypto/minion-keys.ts'
import { Vault } from '../../shared/system/crypto/vault.ts'
import { makePrivateDirectory, syncDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import { identityOf, isAlive } from '../../shared/system/process/process-identity.ts'
import { type PartialFiles, PartialResult, readPartialResult } from './partial-result.ts'
import { PastJobs } from './past-jobs.ts'
import { interruptedReport } from './reports.ts'

/** How far a job has come on this minion. */
export type JournalStatus = 'unknown' | 'admitted' | 'started' | 'finished'

/** What the daemon needs of its disk. Entries are named by job id. */
export interface JobRecords {
  statusOf(jid: string): JournalStatus
  admit(jid: string): Promise<void>
  withdraw(jid: string): Promise<void>
  /** The entries whose report the master has not acknowledged, oldest first. */
  undelivered(): string[]
  /** About how many bytes an undelivered report takes. */
  sizeOf(name: string): number
  readReport(name: string): Promise<Report | undefined>
  /** `generation` is that of the store which acknowledged it. */
  markDelivered(name: string, generation?: string): Promise<void>
  /** Makes a delivered report undelivered again. False if its contents are no longer kept. */
  offerAgain(jid: string): Promise<boolean>
  /** Does that to all of them if the store's generation is new, as after a restore or a failover. True if it was. */
  noteGeneration(generation: string): Promise<boolean>
}

const KEEP_REPORTS_MS = 3600_000
const KEEP_REPORTS_BYTES = 32 * 2 ** 20
const KEEP_IDS = 1000
const KEEP_ADMITTED_MS = 30 * 86_400_000

/** A run that the minion began has an id of its own, which must not be taken for one of the master's. */
const OWN_SUFFIX = '-own'

/** Holds the generation under which every delivered report was acknowledged. */
const GENERATION_FILE = '.generation'

/** What a running job keeps for the report that is made if it dies. */
const PARTIAL_MARKS = ['states', 'output']

type Marks = Map<string, string>

/**
 * The minion's memory of its jobs, shared by the daemon and the job processes. Each step is a file, and renames are
 * what decide races:
 *
 *     JID.admitted -> JID.started.PROCESS, then JID.report -> JID.delivered (emptied after a while)
 *
 * The oldest delivered ids then move to `.past`.
 */
export class Journal implements JobRecords {
  /** Reports of interrupted jobs that the disk would not take. A new daemon makes them again. */
  readonly #unwritten = new Map<string, Report>()

  readonly #past: PastJobs
  /** That of the master's store, as last heard. */
  #generation: string | undefined

  static async open(folder: string): Promise<Journal> {
    await makePrivateDirectory(folder)
    const journal = new Journal(folder)
    await journal.#initPastJobs().catch(ignoreSystemError)
    return journal
  }

  private constructor(private readonly folder: string) {
    this.#past = new PastJobs(join(folder, '.past'))
    this.#generation = ifPresent(() => readFileSync(join(folder, GENERATION_FILE), 'utf8'))
  }

  /** A full journal with no `.past` has dropped its oldest ids. */
  async #initPastJobs(): Promise<void> {
    if (this.#past.exists) return
    const ids = namesWith('delivered', this.#scan()).filter((name) => !isOwnEntry(name))
    if (ids.length >= KEEP_IDS && this.#generation) await this.#past.forgetBelow(ids[0] ?? '', this.#generation)
    await this.#past.add([], this.#generation)
  }

  statusOf(jid: string): JournalStatus {
    // Asked first, because a scan can miss both names of a file that a job's process is renaming.
    if (existsSync(this.#path(jid, 'admitted'))) return 'admitted'
    // After an outage the master asks about every job in the spool, which must not cost a scan for each.
    if (existsSync(this.#path(jid, 'report'))) return 'finished'
    const marks = this.#scan(`${jid}.`).get(jid)
    if (marks === undefined) return this.#past.mayHaveRun(jid, this.#generation) ? 'finished' : 'unknown'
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

  /** Where a job writes down what it has done so far. Undefined if the disk will not take the spool's key. */
  async partialResult(name: string): Promise<PartialResult | undefined> {
    const files = await this.#partialFiles(name).catch(ignoreSystemError)
    return files && new PartialResult(files)
  }

  /** Enters a run of this process that no daemon started, so that it is reported even if it dies. */
  enter(name: string): void {
    try {
      writeFileSync(this.#path(name, `started.${identityOf(process.pid)}`), '', { mode: 0o600 })
    } catch (error) {
      ignoreSystemError(error)
    }
  }

  async #partialFiles(name: string): Promise<PartialFiles> {
    return { states: this.#path(name, 'states'), output: this.#path(name, 'output'), vault: await this.#vault() }
  }

  /** Gives the entry's name. */
  async finish(report: Report): Promise<string> {
    const name = entryName(report)
    await writePrivateFile(this.#path(name, 'report'), (await this.#vault()).lock(pack(report)))
    for (const mark of PARTIAL_MARKS) await rm(this.#path(name, mark), { force: true })
    return name
  }

  /** Writes a report for each job whose process died without one. Gives the jobs that are still running. */
  reap(): Promise<string[]> {
    return this.#reap()
  }

  /** One at a time, because a second would find the partial result gone, and write a report without it. */
  readonly #reap = coalesce(async () => {
    const running: string[] = []
    for (const [jid, marks] of this.#scan()) {
      const process = marks.get('started')
      if (process === undefined || marks.has('report') || marks.has('delivered')) continue
      if (isAlive(process)) running.push(jid)
      // It may have written its report and ended since the scan.
      else if (this.statusOf(jid) === 'started' && !this.#unwritten.has(jid))
        await this.interrupt(jid, 'its process ended without a result')
    }
    return running
  })

  /** Ends a started job that has no report, with what it had done. The master hears of it even if the disk is full. */
  async interrupt(name: string, reason: string): Promise<void> {
    const bare = interruptedEntry(name, reason)
    const report = await this.#withPartialResult(name, bare).catch(() => bare)
    await this.finish(report).catch((error: unknown) => {
      ignoreSystemError(error)
      this.#unwritten.set(name, report)
    })
  }

  async #withPartialResult(name: string, bare: Report): Promise<Report> {
    const { value, call } = await readPartialResult(await this.#partialFiles(name), str(fromPayload(bare.payload)))
    return { ...bare, call, ownHighstate: false, payload: toPayload(value) }
  }

  /** The process that is running a job, which an earlier daemon may have started. */
  pidOf(jid: string): number | undefined {
    const identity = this.#scan(`${jid}.`).get(jid)?.get('started')
    return identity !== undefined && isAlive(identity) ? Number.parseInt(identity, 10) : undefined
  }

  undelivered(): string[] {
    return [...namesWith('report', this.#scan()), ...this.#unwritten.keys()]
  }

  sizeOf(name: string): number {
    return statSync(this.#path(name, 'report'), { throwIfNoEntry: false })?.size ?? 0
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
    if (generation) await this.noteGeneration(generation).catch(() => {})
    const now = new Date()
    // It is kept for a while from now, however long it waited in the spool.
    await unlessMissing(utimes(this.#path(name, 'report'), now, now))
    const isSpooled = moved(this.#path(name, 'report'), this.#path(name, 'delivered'))
    // Renaming its empty mark needs no room.
    if (this.#unwritten.has(name) && !isSpooled)
      moved(this.#path(name, `started.${this.#scan().get(name)?.get('started')}`), this.#path(name, 'delivered'))
    this.#unwritten.delete(name)
    // A heartbeat that told of a failover may have overtaken this acknowledgement from the old primary.
    if (generation) await this.noteGeneration(generation).catch(() => {})
  }

  async offerAgain(name: string): Promise<boolean> {
    const kept = await unlessMissing(stat(this.#path(name, 'delivered')))
    if (kept?.size) moved(this.#path(name, 'delivered'), this.#path(name, 'report'))
    return existsSync(this.#path(name, 'report'))
  }

  async noteGeneration(generation: string): Promise<boolean> {
    this.#generation = generation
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
    for (const jid of namesWith('admitted', entries)) {
      const admitted = await unlessMissing(stat(this.#path(jid, 'admitted')))
      if (admitted && Date.now() - admitted.mtimeMs > KEEP_ADMITTED_MS) await this.withdraw(jid)
    }
    const kept = { bytes: 0, ids: 0 }
    const past: string[] = []
    for (const name of namesWith('delivered', entries).reverse()) {
      const path = this.#path(name, 'delivered')
      const marks = entries.get(name)
      if (marks?.has('started')) await rm(this.#path(name, `started.${marks.get('started')}`), { force: true })
      for (const mark of PARTIAL_MARKS) if (marks?.has(mark)) await rm(this.#path(name, mark), { force: true })
      const { size = 0, mtimeMs = 0 } = (await unlessMissing(stat(path))) ?? {}
      kept.bytes += size
      const stale = kept.bytes > KEEP_REPORTS_BYTES || Date.now() - mtimeMs > KEEP_REPORTS_MS
      if (!isOwnEntry(name) && ++kept.ids > KEEP_IDS) past.push(name)
      if (stale && isOwnEntry(name)) await rm(path, { force: true })
      else if (stale && size > 0) await unlessMissing(truncate(path))
    }
    if (past.length > 0) await this.#past.add(past, this.#generation)
    for (const name of past) await rm(this.#path(name, 'delivered'), { force: true })
  }

  /** Reports hold arguments and unmasked results. The key is the spool's own, so that a new minion key loses none. */
  async #vault(): Promise<Vault> {
    return new Vault(await loadOrMakeSecret(join(this.folder, '.key')), 'minion')
  }

  #path(name: string, mark: string): string {
    return join(this.folder, `${name}.${mark}`)
  }

  #scan(prefix = ''): Map<string, Marks> {
    const entries = new Map<string, Marks>()
    for (const file of readdirSync(this.folder)
      .filter((each) => each.startsWith(prefix))
      .sort()) {
      const [name, mark, detail = ''] = file.split('.')
      if (name && mark) remember(entries, name, () => new Map()).set(mark, detail)
    }
    return entries
  }
}

export function entryName({ jid, origin }: Pick<Report, 'jid' | 'origin'>): string {
  return origin === 'master' ? jid : jid + OWN_SUFFIX
}

export function isOwnEntry(name: string): boolean {
  return name.endsWith(OWN_SUFFIX)
}

function interruptedEntry(name: string, reason: string): Report {
  return {
    ...interruptedReport(name.replace(OWN_SUFFIX, ''), reason),
    origin: isOwnEntry(name) ? 'minion' : 'master',
  }
}

function namesWith(mark: string, entries: ReadonlyMap<string, Marks>): string[] {
  return [...entries].filter(([, marks]) => marks.has(mark)).map(([name]) => name)
}

function ignoreSystemError(error: unknown): undefined {
  if (!isSystemError(error)) throw error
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
