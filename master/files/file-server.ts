import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { constants } from 'node:fs'
import { open, readlink } from 'node:fs/promises'
import { Worker } from 'node:worker_threads'
import { LRUCache } from 'lru-cache'
import { coalesce } from '../../shared/async/coalesce.ts'
import { remember } from '../../shared/collections/remember.ts'
import { BrineError, isSystemError } from '../../shared/errors/brine-error.ts'
import { environmentsOf } from '../../shared/files/tree.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { entryPoint } from '../../shared/process/entry-point.ts'
import { CHUNK_BYTES } from '../../shared/protocol/limits.ts'
import type { Answer, Body } from '../../shared/protocol/messages.ts'
import type { MasterOptions } from '../config/master-config.ts'
import type { Scan, ScanSettings } from './tree-scanner.ts'

/** Differs whenever anything in the scan does, which the digest does not: a release may swap a link to identical files. */
type VersionedScan = Scan & { readonly version: string }

export interface ScanRequest {
  readonly saltenv: string
  readonly known?: string
}

export interface ScanReply {
  readonly changed?: VersionedScan
  readonly error?: string
}

const CACHE_LIMITS = { max: 10_000, maxSize: 32 * 2 ** 20 }

export function scanSettingsOf(options: MasterOptions): ScanSettings {
  return {
    roots: options.file_roots,
    ignoreGlobs: options.file_ignore_glob,
    ignoreRegexes: options.file_ignore_regex,
    followLinks: options.fileserver_followsymlinks,
    linkRoots: options.fileserver_symlink_roots,
  }
}

/** Serves `file_roots`. A minion names contents by hash and never gives a path, so it can reach only what a scan listed. */
export class FileServer {
  readonly #settings: ScanSettings
  readonly #scans = new Map<string, VersionedScan>()
  readonly #rescans = new Map<string, () => Promise<Scan>>()
  /** Files that fit in one piece, by hash. Each is checked against its hash on the way in, so none can go stale. */
  readonly #contents = new LRUCache<string, Uint8Array>({
    ...CACHE_LIMITS,
    sizeCalculation: ({ length }) => length,
  })
  #thread: Worker | undefined
  #lastScan: Promise<unknown> = Promise.resolve()

  constructor(
    options: MasterOptions,
    private readonly log: Logger,
  ) {
    this.#settings = scanSettingsOf(options)
  }

  /** Reflects every edit made before the request arrived. Requests that wait together share one scan. */
  async manifest({ saltenv, known }: Body<'manifest'>): Promise<Answer<'manifest'>> {
    const { digest, manifest } = await this.#rescan(saltenv)
    return {
      environments: environmentsOf(this.#settings.roots),
      digest,
      manifest: digest === known ? undefined : manifest,
    }
  }

  async files({ saltenv, wanted }: Body<'files'>): Promise<Answer<'files'>> {
    if (wanted.reduce((total, { length }) => total + length, 0) > CHUNK_BYTES) {
      throw new BrineError('limit', `one request may ask for ${CHUNK_BYTES} bytes of files`)
    }
    const { locations } = this.#scans.get(saltenv) ?? (await this.#rescan(saltenv))
    const pieces: (Uint8Array | null)[] = []
    for (const { hash, offset, length } of wanted) {
      const path = locations.get(hash)
      pieces.push(path === undefined ? null : await this.#piece(path, hash, offset, length))
    }
    return { pieces }
  }

  async close(): Promise<void> {
    await this.#thread?.terminate()
  }

  async #piece(path: string, hash: string, offset: number, length: number): Promise<Uint8Array | null> {
    const kept = this.#contents.get(hash)
    if (kept !== undefined) return kept.subarray(offset, offset + length)
    const piece = await readPiece(path, offset, length)
    const mayBeWhole = offset === 0 && piece?.length === length && length < CHUNK_BYTES
    if (mayBeWhole && createHash('sha256').update(piece).digest('hex') === hash) this.#contents.set(hash, piece)
    return piece
  }

  #rescan(saltenv: string): Promise<Scan> {
    const inTurn = (): Promise<Scan> => {
      const scan = this.#lastScan.then(() => this.#scanInThread(saltenv))
      this.#lastScan = scan.catch(() => {})
      return scan
    }
    return remember(this.#rescans, saltenv, () => coalesce(inTurn))()
  }

  async #scanInThread(saltenv: string): Promise<Scan> {
    const previous = this.#scans.get(saltenv)
    this.#thread ??= this.#startThread()
    this.#thread.postMessage({ saltenv, known: previous?.version } satisfies ScanRequest)
    const [{ changed, error }] = (await once(this.#thread, 'message')) as [ScanReply]
    const scan = changed ?? previous
    if (error !== undefined || scan === undefined)
      throw new BrineError('failed', `the master cannot read file_roots: ${error}`)
    for (const warning of changed?.warnings ?? []) if (!previous?.warnings.includes(warning)) this.log.warning(warning)
    // Minions choose the names, so nothing is kept for an environment that does not exist.
    if (scan.locations.size > 0 || this.#settings.roots.has(saltenv)) this.#scans.set(saltenv, scan)
    else for (const kept of [this.#scans, this.#rescans]) kept.delete(saltenv)
    return scan
  }

  #startThread(): Worker {
    const thread = new Worker(entryPoint('scan-thread'), {
      workerData: this.#settings,
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    })
    return thread.on('error', () => {
      this.#thread = undefined
    })
  }
}

/** Null if what is at `path` is no longer a regular file reached without links, as it was when it was scanned. */
async function readPiece(path: string, offset: number, length: number): Promise<Uint8Array | null> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    (error: unknown) => {
      if (!isSystemError(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) throw error
    },
  )
  if (file === undefined) return null
  try {
    const [stats, opened] = await Promise.all([file.stat(), readlink(`/proc/self/fd/${file.fd}`)])
    if (!stats.isFile() || opened !== path) return null
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, offset)
    return buffer.subarray(0, bytesRead)
  } finally {
    await file.close()
  }
}
