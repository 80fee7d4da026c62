// A revision under review reaches a minion as its differences from the deployed trees, in the arguments of a job.
import { hash } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { deflateSync, inflateSync } from 'node:zlib'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { equals } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import type { FileEntry, FileSource, Listing } from '../../shared/system/files/file-source.ts'
import { treePath } from '../../shared/system/files/tree.ts'

/** With no `entry`, the revision lacks the file. With no `bytes`, it was too large to send. */
interface OverlaidFile {
  readonly path: string
  readonly entry?: FileEntry
  readonly bytes?: Uint8Array
}

export type FileOverlay = OverlaidFile[]

const MAX_UNPACKED_BYTES = 256 * 2 ** 20

export function packFiles(overlays: readonly [from: FileOverlay, to: FileOverlay]): Uint8Array {
  return new Uint8Array(deflateSync(pack(overlays)))
}

export function unpackFiles(packed: Uint8Array): [from: FileOverlay, to: FileOverlay] {
  return unpack(inflateSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES })) as [FileOverlay, FileOverlay]
}

/** A tree in one of whose environments some files are replaced. */
export class OverlaidSource implements FileSource {
  readonly #files: ReadonlyMap<string, OverlaidFile>
  #listing: Promise<Listing> | undefined

  /** `scratch` is a private folder, for the files that are wanted on disk. */
  constructor(
    private readonly base: FileSource,
    private readonly saltenv: string,
    overlay: FileOverlay,
    private readonly scratch: string,
  ) {
    this.#files = new Map(overlay.map((file) => [file.path, file]))
  }

  async environments(): Promise<readonly string[]> {
    return [...new Set([...(await this.base.environments()), this.saltenv])]
  }

  list(saltenv: string): Promise<Listing> {
    if (saltenv !== this.saltenv) return this.base.list(saltenv)
    this.#listing ??= this.base.list(saltenv).then((listing) => {
      const all = new Set([...listing.files, ...this.#files.keys()])
      const files = [...all].filter((path) => !this.#files.has(path) || this.#files.get(path)?.entry).sort()
      const filled = foldersOf(listing.files)
      const empty = listing.directories.filter((path) => !filled.has(path))
      return { ...listing, files, directories: [...new Set([...foldersOf(files), ...empty])].sort() }
    })
    return this.#listing
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const file = this.#find(path, saltenv)
    return file === undefined ? this.base.stat(path, saltenv) : (file.entry ?? undefined)
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const file = this.#find(path, saltenv)
    if (file === undefined) return this.base.read(path, saltenv)
    if (!file.entry || file.bytes) return file.bytes ?? undefined
    if ((await this.base.stat(path, saltenv))?.hash === file.entry.hash) return this.base.read(path, saltenv)
    throw new BrineError('limit', `salt://${path} differs, and is too large to be sent with a live plan`)
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    if (this.#find(path, saltenv) === undefined) return this.base.localPath(path, saltenv)
    const bytes = await this.read(path, saltenv)
    if (bytes === undefined) return undefined
    const copy = join(this.scratch, hash('sha256', bytes))
    await writeFile(copy, bytes, { mode: 0o600 })
    return copy
  }

  #find(path: string, saltenv: string): OverlaidFile | undefined {
    return saltenv === this.saltenv ? this.#files.get(treePath(path) ?? '') : undefined
  }
}

function foldersOf(files: readonly string[]): Set<string> {
  const folders = new Set<string>()
  for (const file of files)
    for (let path = dirname(file); path !== dirname(path); path = dirname(path)) folders.add(path)
  return folders
}

/**
 * What turns one pillar into another, and leaves alone what only the real one has: `remove`, the paths of keys to take
 * out; `set`, a dict to merge in; and `order`, the dicts whose keys must then be sorted, since templates loop over them.
 */
export function pillarPatch(base: Dict, wanted: Dict): Dict {
  const remove: Value[] = []
  const order: Value[] = []
  function differing(from: Dict, to: Dict, path: readonly Value[]): Dict {
    for (const key of from.keys()) if (!to.has(key)) remove.push([...path, key])
    const patched = [...from.keys().filter((key) => to.has(key)), ...to.keys().filter((key) => !from.has(key))]
    if (!equals(patched, to.keys())) order.push([[...path], to.keys()])
    const set = new Dict()
    for (const [key, value] of to) {
      const old = from.get(key)
      if (old instanceof Dict && value instanceof Dict) {
        const inner = differing(old, value, [...path, key])
        if (inner.size > 0) set.set(key, inner)
      } else if (old === undefined || Buffer.compare(encodeValue(old), encodeValue(value)) !== 0) set.set(key, value)
    }
    return set
  }
  return Dict.of({ set: differing(base, wanted, []), remove, order })
}

export function applyPillarPatch(pillar: Dict, patch: Dict): void {
  const listOf = (value: Value | undefined): readonly Value[] => sequenceItems(value ?? []) ?? []
  const at = (path: readonly Value[]): Dict | undefined => {
    const found = path.reduce((outer, key) => (outer instanceof Dict ? (outer.get(key) ?? null) : null), pillar)
    return found instanceof Dict ? found : undefined
  }
  for (const path of listOf(patch.get('remove')).map(listOf)) at(path.slice(0, -1))?.delete(path.at(-1) ?? null)
  const set = patch.get('set')
  if (set instanceof Dict) mergeInto(pillar, set)
  for (const [path, keys] of listOf(patch.get('order')).map(listOf)) {
    const dict = at(listOf(path))
    for (const key of listOf(keys)) if (dict?.has(key)) dict.set(key, dict.take(key) ?? null)
  }
}

function mergeInto(target: Dict, set: Dict): void {
  for (const [key, value] of set) {
    const old = target.get(key)
    if (old instanceof Dict && value instanceof Dict) mergeInto(old, value)
    else target.set(key, value)
  }
}
