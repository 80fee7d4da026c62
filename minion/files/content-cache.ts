import { createHash } from 'node:crypto'
import { closeSync, openSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent } from '../../shared/errors/brine-error.ts'
import type { FileEntry } from '../../shared/files/file-source.ts'
import { makePrivateDirectory, temporaryNameBeside } from '../../shared/files/private-files.ts'
import { hashFile } from '../../shared/files/tree.ts'

/** Long enough that no run which still works from an older manifest loses a file. */
const UNUSED_FOR_MS = 24 * 3600_000

/** Files by the hash of their contents. Nothing is synced to disk, because everything is checked when it is used. */
export class ContentCache {
  constructor(private readonly folder: string) {}

  pathOf({ hash }: FileEntry): string {
    return join(this.folder, hash)
  }

  holds(entry: FileEntry): boolean {
    return ifPresent(() => hashFile(this.pathOf(entry), entry.size)) === entry.hash
  }

  read(entry: FileEntry): Uint8Array {
    return readFileSync(this.pathOf(entry))
  }

  /** False, and nothing is kept, if the pieces are not the file that `entry` describes. */
  async store(entry: FileEntry, pieces: AsyncIterable<Uint8Array>): Promise<boolean> {
    await makePrivateDirectory(this.folder)
    const temporary = temporaryNameBeside(this.pathOf(entry))
    const file = openSync(temporary, 'wx', 0o600)
    try {
      const hash = createHash('sha256')
      for await (const piece of pieces) {
        hash.update(piece)
        writeFileSync(file, piece)
      }
      if (hash.digest('hex') !== entry.hash) return false
      renameSync(temporary, this.pathOf(entry))
      return true
    } finally {
      closeSync(file)
      rmSync(temporary, { force: true })
    }
  }

  /** Removes old files that the tree no longer has, and what an interrupted download left. */
  keepOnly(hashes: ReadonlySet<string>): void {
    for (const name of ifPresent(() => readdirSync(this.folder)) ?? []) {
      const path = join(this.folder, name)
      const stats = hashes.has(name) ? undefined : statSync(path, { throwIfNoEntry: false })
      if (stats?.isFile() && Date.now() - stats.mtimeMs > UNUSED_FOR_MS) rmSync(path, { force: true })
    }
  }
}
