import { hash } from 'node:crypto'
import { open, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { BrineError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import {
  makePrivateDirectory,
  temporaryNameBeside,
  writePrivateFile,
} from '../../../shared/system/files/private-files.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../backend.ts'
import { labelNew } from '../host/labels.ts'
import { onDisk } from '../host/names.ts'
import { defaultFileMode } from '../host/permissions.ts'
import { inFolderOf } from '../host/pinned.ts'
import type { FileReader } from '../host/reader.ts'
import type { FileWriter } from '../host/writer.ts'
import { type Placed, placedMembers } from './layout.ts'
import type { Archive } from './member.ts'
import type { Selection } from './selection.ts'

/** The hash that each source had when it was last unpacked into each folder. They are Brine's own data, like a cache. */
class ExtractionRecords {
  constructor(private readonly dataDirectory: string) {}

  get(url: string, folder: string): Promise<string | undefined> {
    return unlessMissing(readFile(this.#pathOf(url, folder), 'utf8'))
  }

  async set(url: string, folder: string, digest: string): Promise<void> {
    const path = this.#pathOf(url, folder)
    await makePrivateDirectory(dirname(path))
    await writePrivateFile(path, digest)
  }

  #pathOf(url: string, folder: string): string {
    return join(this.dataDirectory, 'archives', 'v1', hash('sha256', `${url}\0${folder}`))
  }
}

export const archives = defineBackend((context) => {
  const { read, write } = context.use(hostFiles)
  const records = (): ExtractionRecords => new ExtractionRecords(context.agent.dataDirectory)
  return { read: { records }, write: new Unpacker(read, write) }
})

/** Throws if a link that is already on the host leads from `path` to somewhere outside `root`, which is a real path. */
export function requireInside(read: FileReader, root: string, path: string): void {
  if (!isWithin(read.realpath(path), root))
    throw new BrineError('denied', `${path} is reached through a link that leads outside ${root}`)
}

class Unpacker {
  /** Spares a look-up for each member whose owner is unknown here. */
  readonly #owners = new Map<string, { uid: number; gid: number }>()

  constructor(
    private readonly read: FileReader,
    private readonly write: FileWriter,
  ) {}

  async unpack(archive: Archive, selection: Selection, folder: string): Promise<void> {
    this.#owners.clear()
    await this.write.makeDirectories(folder)
    const root = this.read.realpath(folder)
    const directories: Placed[] = []
    const made: string[] = []
    for await (const member of placedMembers(archive, selection)) {
      const path = join(root, member.path)
      const holder = member.kind === 'directory' ? path : dirname(path)
      requireInside(this.read, root, holder)
      await this.write.makeDirectories(holder)
      if (member.kind === 'directory') directories.push(member)
      else await inFolderOf(path, (pinned, name) => this.#put(member, selection, root, join(pinned, name)))
      if (member.kind === 'file' || member.kind === 'symlink') made.push(path)
    }
    await labelNew(made)
    // Only now, since a folder may be read-only, or belong to someone who could then put a link in it.
    for (const member of directories.sort((a, b) => b.path.length - a.path.length)) {
      const path = join(root, member.path)
      requireInside(this.read, root, path)
      const { uid, gid } = await this.#ownerOf(member, selection)
      await this.write.setPermissions(path, {
        user: uid,
        group: gid,
        mode: modeOf(member, selection),
        followLinks: false,
      })
      if (member.modified !== undefined) this.write.setTimes(path, member.modified, member.modified)
    }
  }

  /** What is there is replaced and never written through, as it may be a link to something outside. */
  async #put(member: Placed, selection: Selection, root: string, path: string): Promise<void> {
    const { uid, gid } = await this.#ownerOf(member, selection)
    if (member.kind === 'symlink') return this.write.symlink(member.target, path, { user: uid, group: gid })
    if (member.kind === 'hardlink') {
      requireInside(this.read, root, dirname(join(root, member.target)))
      return this.write.hardlink(join(root, member.target), path)
    }
    // Unlike a managed file it is not synced, which for thousands of members would take minutes.
    const temporary = temporaryNameBeside(path)
    const file = await open(temporary, 'wx', 0o600)
    try {
      await writeFile(file, member.contents())
      await file.chown(uid ?? -1, gid ?? -1)
      await file.chmod(modeOf(member, selection) ?? defaultFileMode())
      if (member.modified !== undefined) await file.utimes(new Date(), new Date(member.modified * 1000))
      await rename(temporary, onDisk(path))
    } catch (error) {
      await rm(temporary, { force: true })
      throw error
    } finally {
      await file.close()
    }
  }

  /** As with tar, only root keeps owners: by name where this host has it, and otherwise by number. */
  async #ownerOf({ owner }: Placed, { keepOwners }: Selection): Promise<{ uid?: number; gid?: number }> {
    if (owner === undefined || !keepOwners || process.geteuid?.() !== 0) return {}
    const key = JSON.stringify(owner)
    const ids = this.#owners.get(key) ?? {
      uid: (await this.read.users.idOf(owner.user)) ?? owner.uid,
      gid: (await this.read.groups.idOf(owner.group)) ?? owner.gid,
    }
    this.#owners.set(key, ids)
    return ids
  }
}

/** Without `keepModes`, tar applies the umask, and zip (whose members have no owner) drops the mode altogether. */
function modeOf({ mode, owner }: Placed, { keepModes }: Selection): number | undefined {
  if (keepModes || mode === undefined) return mode
  return owner === undefined ? undefined : mode & 0o777 & ~process.umask()
}
