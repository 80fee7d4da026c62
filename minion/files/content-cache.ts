import { createHash } from 'node:crypto'
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { ifPresent } from '../../shared/base/errors/brine-error.ts'
import { type CacheEntry, hasRoom, isDiskShort, makeRoom } from '../../shared/system/files/cache-room.ts'
import type { FileEntry } from '../../shared/system/files/file-source.ts'
import { makePrivateDirectory, temporaryNameBeside } from '../../shared/system/files/private-files.ts'
import { hashFile } from '../../shared/system/files/tree.ts'

/** A file that no tree has any more is kept this long, in case the release is rolled back. */
const UNLISTED_FOR_MS = 24 * 3600_000
/** A download that has not grown for this long was interrupted. */
const STALLED_FOR_MS = 600_000

/**
 * Files by the hash of their contents, for one run. Nothing is synced to disk, because everything is checked when it is
 * used, and anything may be removed, because it can be fetched again.
 */
export class ContentCache {
  /** The paths that this run has used. */
  readonly #used = new Set<string>()
  /** What the folder holds, once this run has had to look. The first to go comes first. */
  #entries: CacheEntry[] | undefined
  #heldBytes = 0
  #incomingBytes = 0

  /** `listed` gives the hashes that the trees still have. */
  constructor(
    private readonly folder: string,
    private readonly listed: () => ReadonlySet<string>,
  ) {}

  pathOf({ hash }: FileEntry): string {
    return `${this.folder}/${hash}`
  }

  holds(entry: FileEntry): boolean {
    this.#used.add(this.pathOf(entry))
    return ifPresent(() => hashFile(this.pathOf(entry), entry.size)) === entry.hash
  }

  read(entry: FileEntry): Uint8Array {
    return readFileSync(this.pathOf(entry))
  }

  /** False, and nothing is kept, if the pieces are not the file that `entry` describes. */
  async store(entry: FileEntry, pieces: AsyncIterable<Uint8Array>): Promise<boolean> {
    await makePrivateDirectory(this.folder)
    const path = this.pathOf(entry)
    const temporary = temporaryNameBeside(path)
    const file = openSync(temporary, 'wx', 0o600)
    this.#incomingBytes += entry.size
    try {
      this.#makeRoom()
      const hash = createHash('sha256')
      for await (const piece of pieces) {
        hash.update(piece)
        writeFileSync(file, piece)
      }
      if (hash.digest('hex') !== entry.hash) return false
      renameSync(temporary, path)
      this.#entries?.push({ path, bytes: entry.size })
      this.#heldBytes += entry.size
      return true
    } finally {
      this.#incomingBytes -= entry.size
      closeSync(file)
      rmSync(temporary, { force: true })
    }
  }

  /** Looks through the folder only if the tree has changed or the disk is short, so that an ordinary run pays nothing. */
  tidy(treeHasChanged: boolean): void {
    if (existsSync(this.folder) && (treeHasChanged || isDiskShort(this.folder))) this.#makeRoom()
  }

  #makeRoom(): void {
    if (this.#entries === undefined) this.#hold(this.#pruneAndList())
    if (hasRoom(this.folder, this.#heldBytes + this.#incomingBytes)) return
    const entries = this.#entries ?? []
    const spare = entries.filter(({ path }) => !this.#used.has(path))
    const inUse = entries.filter(({ path }) => this.#used.has(path))
    this.#hold(makeRoom(this.folder, this.#incomingBytes, spare, inUse))
  }

  #hold(entries: CacheEntry[]): void {
    this.#entries = entries
    this.#heldBytes = entries.reduce((total, { bytes }) => total + bytes, 0)
  }

  /** Removes what is past its time. Of the rest, files that no tree has come first, and then the oldest. */
  #pruneAndList(): CacheEntry[] {
    const listed = this.listed()
    const entries: (CacheEntry & { readonly isListed: boolean; readonly ageMs: number })[] = []
    for (const name of readdirSync(this.folder)) {
      const path = join(this.folder, name)
      const stats = statSync(path, { throwIfNoEntry: false })
      if (!stats?.isFile()) continue
      const [isListed, isDownload, ageMs] = [listed.has(name), name.startsWith('.'), Date.now() - stats.mtimeMs]
      if (!isListed && ageMs > (isDownload ? STALLED_FOR_MS : UNLISTED_FOR_MS)) rmSync(path, { force: true })
      else if (!isDownload) entries.push({ path, bytes: stats.size, isListed, ageMs })
    }
    return entries.sort((a, b) => Number(a.isListed) - Number(b.isListed) || b.ageMs - a.ageMs)
  }
}
