import { LRUCache } from 'lru-cache'
import { digest } from '../../modules/pillar/assemble/layer.ts'
import { ABSENT, type FileReading, type Recorder, UNREADABLE } from '../../modules/pillar/compile/readings.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { FileSource, Listing } from '../../shared/system/files/file-source.ts'

const KEPT_BYTES = 8 * 2 ** 20

/** With no path it is an environment's listing, and with nothing at all the list of environments. */
export type Question = readonly [saltenv?: string, path?: string]

const listingVersions = new WeakMap<Listing, string>()

/** Text that differs between two trees if their answers to the question do. */
export async function versionIn(source: FileSource, [saltenv, path]: Question): Promise<string> {
  if (saltenv === undefined) return digest(JSON.stringify(await source.environments()))
  if (path === undefined) {
    const listing = await source.list(saltenv)
    const { files, directories, symlinks, gaps } = listing
    const version = listingVersions.get(listing) ?? digest(JSON.stringify([files, directories, [...symlinks], gaps]))
    listingVersions.set(listing, version)
    return version
  }
  const entry = await source.stat(path, saltenv)
  return entry === undefined ? ABSENT : `${entry.hash} ${entry.mode}`
}

/** The same tree, which waits for `note` before each answer. */
export function askingFirst(source: FileSource, note: (question: Question) => Promise<void>): FileSource {
  return {
    environments: () => note([]).then(() => source.environments()),
    list: (saltenv) => note([saltenv]).then(() => source.list(saltenv)),
    stat: (path, saltenv) => note([saltenv, path]).then(() => source.stat(path, saltenv)),
    read: (path, saltenv) => note([saltenv, path]).then(() => source.read(path, saltenv)),
    localPath: (path, saltenv) => note([saltenv, path]).then(() => source.localPath(path, saltenv)),
  }
}

/** One revision of a state tree, which can record what a render reads of it, and check what was read of another. */
export class WatchedFiles {
  readonly #versions = new Map<string, Promise<string>>()
  readonly #contents = new LRUCache<string, Uint8Array>({ maxSize: KEPT_BYTES })

  constructor(readonly source: FileSource) {}

  recordingIn(recorder: Recorder): FileSource {
    const note = async (question: Question): Promise<void> => {
      const name = JSON.stringify(question)
      recorder.file(name, await this.#version(name))
    }
    return {
      ...askingFirst(this.source, note),
      read: (path, saltenv) => note([saltenv, path]).then(() => this.#read(path, saltenv)),
    }
  }

  /** Whether a render that made these readings would find the same here. */
  async hold(readings: readonly FileReading[]): Promise<boolean> {
    for (const { path, version } of readings)
      if (version === UNREADABLE || (await this.#version(path)) !== version) return false
    return true
  }

  /** A template that renders for each minion is read once. */
  async #read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const name = `${saltenv}\0${path}`
    const known = this.#contents.get(name)
    if (known !== undefined) return known
    const bytes = await this.source.read(path, saltenv)
    if (bytes !== undefined) this.#contents.set(name, bytes, { size: bytes.length + name.length })
    return bytes
  }

  #version(name: string): Promise<string> {
    return remember(this.#versions, name, () =>
      versionIn(this.source, JSON.parse(name) as Question).catch((error: unknown) => {
        if (error instanceof BrineError) return UNREADABLE
        throw error
      }),
    )
  }
}
