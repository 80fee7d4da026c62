import { isUtf8 } from 'node:buffer'
import { constants } from 'node:fs'
import { posix } from 'node:path'
import { BrineError, hasCode } from '../../base/errors/brine-error.ts'
import type { Gap } from '../files/file-source.ts'
import { isVersionControl } from '../files/tree.ts'
import type { Mount } from './environments.ts'
import { readObject } from './objects.ts'

export interface Blob {
  readonly repository: string
  readonly id: string
  /** Permission bits. */
  readonly mode: number
}

export interface MountedFiles {
  readonly files: Map<string, Blob>
  readonly directories: Set<string>
  readonly symlinks: Map<string, string>
  readonly gaps: Gap[]
}

interface Entry {
  readonly kind: 'folder' | 'file' | 'link'
  readonly id: string
  readonly mode: number
}

/** The entries of a tree object, by name. */
type Folder = ReadonlyMap<string, Entry>

/** An entry, with the ids of the trees above it from the commit's own down. */
interface Place {
  readonly entry: Entry
  readonly parents: readonly string[]
}

/** Trees and links can repeat each other, so a commit of a few kilobytes can have billions of paths. */
const MAX_PATHS = 500_000
const MAX_PATH_LENGTH = 4096
const MAX_LINKS = 40
const { S_IFDIR, S_IFLNK, S_IFMT, S_IFREG } = constants
const KINDS = new Map<number, Entry['kind']>([
  [S_IFDIR, 'folder'],
  [S_IFREG, 'file'],
  [S_IFLNK, 'link'],
])

/** What a path leads to, without a listing: a file, a gap, or nothing. */
export async function findBlob(mount: Mount, path: string): Promise<Blob | Gap | undefined> {
  const prefix = mount.mountpoint && `${mount.mountpoint}/`
  if (!path.startsWith(prefix) || isVersionControl(path)) return undefined
  const reader = new CommitReader(mount)
  let place = await reader.root()
  let reached = mount.mountpoint
  for (const name of path.slice(prefix.length).split('/')) {
    const child = place && (await reader.child(place, name))
    if (child === undefined) return undefined
    reached = posix.join(reached, name)
    const followed = await reader.follow(child)
    if (typeof followed === 'string') return { path: reached, reason: followed, isLink: true }
    place = followed
  }
  return place?.entry.kind === 'file' ? reader.blobOf(place.entry) : undefined
}

/** All that is below `folder`, or everything. Links are followed within the commit. Submodules are left out, as in Salt. */
export async function listMount(mount: Mount, folder = ''): Promise<MountedFiles> {
  const listing: MountedFiles = { files: new Map(), directories: new Set(), symlinks: new Map(), gaps: [] }
  const reader = new CommitReader(mount)
  let count = 0

  async function visit(parent: Place, at: string, ancestors: readonly string[]): Promise<void> {
    for (const [name, entry] of await reader.folder(parent.entry.id)) {
      const path = at === '' ? name : `${at}/${name}`
      if (folder !== '' && !`${path}/`.startsWith(`${folder}/`) && !folder.startsWith(`${path}/`)) continue
      if (++count > MAX_PATHS || path.length > MAX_PATH_LENGTH)
        throw new BrineError('limit', `has more than ${MAX_PATHS} paths, or one of over ${MAX_PATH_LENGTH} characters`)
      if (entry.kind === 'file') {
        listing.files.set(path, reader.blobOf(entry))
        continue
      }
      if (entry.kind === 'link') listing.symlinks.set(path, await reader.target(entry))
      const place = await reader.follow({ entry, parents: [...parent.parents, parent.entry.id] })
      if (typeof place === 'string') listing.gaps.push({ path, reason: place, isLink: true })
      else if (place.entry.kind === 'file') listing.files.set(path, reader.blobOf(place.entry))
      else if (!ancestors.includes(place.entry.id)) {
        listing.directories.add(path)
        await visit(place, path, [...ancestors, place.entry.id])
      }
    }
  }

  const root = await reader.root()
  if (root === undefined) return listing
  for (let path = mount.mountpoint; path !== '' && path !== '.'; path = posix.dirname(path))
    listing.directories.add(path)
  await visit(root, mount.mountpoint, [root.entry.id]).catch((error: unknown) => {
    if (!hasCode(error, 'limit')) throw error
    throw new BrineError('limit', `the commit ${mount.commit} of ${mount.remote} ${error.message}`)
  })
  return listing
}

/** Finds its way in one commit. It never touches the file system, so no name or link in the commit can lead there. */
class CommitReader {
  readonly #folders = new Map<string, Folder>()
  readonly #targets = new Map<string, string>()

  constructor(private readonly mount: Mount) {}

  /** Undefined if the commit has no folder at the mount's root. */
  async root(): Promise<Place | undefined> {
    const id = /^tree (\w+)/.exec(String(await this.#read(this.mount.commit)))?.[1] ?? ''
    const place = await this.#walk({ entry: folderEntry(id), parents: [] }, this.mount.root, { left: MAX_LINKS })
    return place?.entry.kind === 'folder' ? place : undefined
  }

  async folder(id: string): Promise<Folder> {
    const folder = this.#folders.get(id) ?? parseTree(await this.#read(id), id.length / 2)
    this.#folders.set(id, folder)
    return folder
  }

  async child({ entry: parent, parents }: Place, name: string): Promise<Place | undefined> {
    const entry = parent.kind === 'folder' ? (await this.folder(parent.id)).get(name) : undefined
    return entry && { entry, parents: [...parents, parent.id] }
  }

  async target({ id }: Entry): Promise<string> {
    const target = this.#targets.get(id) ?? (await this.#read(id)).toString('utf8', 0, MAX_PATH_LENGTH)
    this.#targets.set(id, target)
    return target
  }

  /** Where a link leads, or why that is nowhere. Anything else is itself. */
  async follow(place: Place): Promise<Place | string> {
    const found = await this.#follow(place, { left: MAX_LINKS })
    return found ?? `it is a link to ${await this.target(place.entry)}, which is not in ${this.mount.remote}`
  }

  blobOf({ id, mode }: Entry): Blob {
    return { repository: this.mount.repository, id, mode }
  }

  async #follow(place: Place, links: { left: number }): Promise<Place | undefined> {
    if (place.entry.kind !== 'link') return place
    const target = await this.target(place.entry)
    return links.left-- <= 0 || target.startsWith('/') ? undefined : this.#walk(parentOf(place), target, links)
  }

  async #walk(from: Place | undefined, path: string, links: { left: number }): Promise<Place | undefined> {
    let place = from
    for (const name of path.split('/').filter((each) => each !== '' && each !== '.')) {
      if (place === undefined) break
      const next = name === '..' ? parentOf(place) : await this.child(place, name)
      place = next && (await this.#follow(next, links))
    }
    return place
  }

  async #read(id: string): Promise<Buffer> {
    const { repository, remote, commit } = this.mount
    const found = await readObject(repository, id)
    if (found === undefined) throw new BrineError('failed', `the commit ${commit} of ${remote} is not in ${repository}`)
    return found.contents
  }
}

function folderEntry(id: string): Entry {
  return { kind: 'folder', id, mode: 0o755 }
}

function parentOf({ parents }: Place): Place | undefined {
  const id = parents.at(-1)
  return id === undefined ? undefined : { entry: folderEntry(id), parents: parents.slice(0, -1) }
}

/** Each entry is an octal mode, a space, a name, a zero byte and an id. Names that no checkout could have are left out. */
function parseTree(contents: Buffer, idBytes: number): Folder {
  const entries = new Map<string, Entry>()
  for (let at = 0; at < contents.length; ) {
    const [space, end] = [contents.indexOf(' ', at), contents.indexOf(0, at)]
    if (space === -1 || end < space) throw new BrineError('failed', 'a commit has a malformed tree')
    const mode = Number.parseInt(contents.toString('latin1', at, space), 8)
    const [kind, name] = [KINDS.get(mode & S_IFMT), contents.toString('utf8', space + 1, end)]
    at = end + 1 + idBytes
    if (kind === undefined || /^(|\.|\.\.|\.git)$|\//i.test(name) || isVersionControl(name)) continue
    if (name.includes('\ufffd') && !isUtf8(contents.subarray(space + 1, end))) continue
    entries.set(name, { kind, id: contents.toString('hex', end + 1, at), mode: mode & 0o100 ? 0o755 : 0o644 })
  }
  return entries
}
