import { LRUCache } from 'lru-cache'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Gap } from '../../../shared/system/files/file-source.ts'
import { gapError } from '../../../shared/system/files/gaps.ts'
import { fixedFoldersOf, foldersOf, type Pins } from '../../../shared/system/files/pins.ts'
import { environmentsOf } from '../../../shared/system/files/tree.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import type { MasterOptions } from '../config.ts'
import { type Scan, type ScanFolders, scanSettingsOf } from './tree-scanner.ts'

export interface ScanRequest {
  readonly folders: ScanFolders
  /** Set for one that the configuration names. */
  readonly environment?: string
  /** The version of an earlier scan. If the folders still give that, the reply is undefined. */
  readonly known?: string
  /** Even if the folders have been watched since that scan. */
  readonly mustWalk: boolean
}

/** One set of folders, which any number of environments may stand for. */
interface Subject {
  readonly rescan: () => Promise<Scan>
  version?: string
  mustWalk: boolean
}

const MAX_KEPT_BYTES = 64 * 2 ** 20
const BYTES_PER_LOCATION = 300
const KEPT_UNUSED_MS = 3600_000
const MAX_SUBJECTS = 1000

/** Scans `file_roots`, and keeps the scans that runs still use. One that was dropped is made again from its folders. */
export class Scans {
  /** The last scan of each configured environment. The configuration bounds these, so they are always kept. */
  readonly #named = new Map<string, Scan>()
  readonly #byVersion = new LRUCache<string, Scan>({
    maxSize: MAX_KEPT_BYTES,
    sizeCalculation: ({ manifest, locations }) =>
      Math.min(manifest.length + (locations.size + 1) * BYTES_PER_LOCATION, MAX_KEPT_BYTES),
    ttl: KEPT_UNUSED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  })
  readonly #subjects = new LRUCache<string, Subject>({ max: MAX_SUBJECTS })
  #thread: WorkerThread<ScanRequest, Scan | undefined> | undefined
  #lastScan: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly options: MasterOptions,
    private readonly log: Logger,
  ) {}

  /**
   * Reflects every edit made before the call. Calls that wait together share one scan. `mustWalk` is for a caller that has
   * found the last scan out of date, as it is once a file has been given another hard link.
   */
  async fresh(pins: Pins, saltenv: string, { mustWalk = false } = {}): Promise<Scan> {
    const own = foldersOf(pins, 'file_roots', saltenv).map(({ realPath }) => realPath)
    const folders = { own, others: fixedFoldersOf(pins, 'file_roots') }
    const key = JSON.stringify(folders)
    const subject = this.#subjects.get(key) ?? this.#subjectOf(folders, saltenv)
    this.#subjects.set(key, subject)
    subject.mustWalk ||= mustWalk
    return subject.rescan()
  }

  kept(version: string | undefined): Scan | undefined {
    if (version === undefined) return undefined
    return this.#byVersion.get(version) ?? [...this.#named.values()].find((scan) => scan.version === version)
  }

  /** The gaps that the last scan of each configured environment found. */
  gaps(): { readonly saltenv: string; readonly gap: Gap }[] {
    return [...this.#named].flatMap(([saltenv, { gaps }]) => gaps.map((gap) => ({ saltenv, gap })))
  }

  /** Of each set of folders, the last scan if it is kept and lists these contents. */
  *listing(hash: string): Generator<Scan> {
    for (const { version = '' } of [...this.#subjects.values()]) {
      const scan = this.#byVersion.peek(version) ?? this.kept(version)
      if (scan?.locations.has(hash)) yield scan
    }
  }

  async close(): Promise<void> {
    this.#byVersion.clear()
    await this.#thread?.close()
  }

  #subjectOf(folders: ScanFolders, saltenv: string): Subject {
    const subject: Subject = {
      mustWalk: false,
      rescan: coalesce(() => {
        const scan = this.#lastScan.then(() => this.#scanInThread(subject, folders, saltenv))
        this.#lastScan = scan.catch(() => {})
        return scan
      }),
    }
    return subject
  }

  async #scanInThread(subject: Subject, folders: ScanFolders, saltenv: string): Promise<Scan> {
    const previous = this.kept(subject.version)
    const { mustWalk } = subject
    subject.mustWalk = false
    const environment = environmentsOf(this.options.file_roots).find((name) => name === saltenv)
    if (!this.#thread?.isRunning) this.#thread = new WorkerThread('scan-thread', { data: scanSettingsOf(this.options) })
    const changed = await this.#thread
      .ask({ folders, environment, known: previous?.version, mustWalk })
      .catch((error: unknown) => {
        throw new BrineError('failed', `the master cannot read file_roots: ${messageOf(error)}`)
      })
    const scan = changed ?? previous
    if (scan === undefined) throw new Error('the scan thread left out a scan that is not known')
    if (changed !== undefined) this.#logGaps(changed, previous, saltenv)
    subject.version = scan.version
    this.#byVersion.set(scan.version, scan)
    if (environment !== undefined) this.#named.set(environment, scan)
    return scan
  }

  #logGaps(scan: Scan, previous: Scan | undefined, saltenv: string): void {
    const known = new Set(previous?.gaps.map(({ path }) => path))
    for (const gap of scan.gaps.filter(({ path }) => !known.has(path)))
      this.log.warning(
        gap.path === '' ? gapError(gap, saltenv).message : `salt://${gap.path} is not served: ${gap.reason}`,
      )
  }
}
