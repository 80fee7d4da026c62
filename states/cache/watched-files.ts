import { LRUCache } from 'lru-cache'
import { digest } from '../../modules/pillar/assemble/layer.ts'
import { ABSENT, type FileReading, type Recorder, UNREADABLE } from '../../modules/pillar/compile/readings.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'

const KEPT_BYTES = 8 * 2 ** 20

/** With no path it is an environment's listing, and with nothing at all the list of environments. */
type Question = readonly [saltenv?: string, path?: string]

/** One revision of a state tree, which can record what a render reads of it, and check what was read of another. */
export class WatchedFiles {
  readonly #versions = new Map<string, Promise<string>>()
  readonly #contents = new LRUCache<string, Uint8Array>({ maxSize: KEPT_BYTES })

  constructor(readonly source: FileSource) {}

  recordingIn(recorder: Recorder): FileSource {
    const { source } = this
    const after = async <T>(question: Question, answer: () => Promise<T>): Promise<T> => {
      const name = JSON.stringify(question)
      recorder.file(name, await this.#version(name))
      return answer()
    }
    return {
      environments: () => after([], () => source.environments()),
      list: (saltenv) => after([saltenv], () => source.list(saltenv)),
      stat: (path, saltenv) => after([saltenv, path], () => source.stat(path, saltenv)),
      read: (path, saltenv) => after([saltenv, path], () => this.#read(path, saltenv)),
      localPath: (path, saltenv) => after([saltenv, path], () => source.localPath(path, saltenv)),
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
      this.#inspect(JSON.parse(name) as Question).catch((error: unknown) => {
        if (error instanceof BrineError) return UNREADABLE
        throw error
      }),
    )
  }

  async #inspect([saltenv, path]: Question): Promise<string> {
    if (saltenv === undefined) return digest(JSON.stringify(await this.source.environments()))
    if (path === undefined) {
      const { files, directories, symlinks, gaps } = await this.source.list(saltenv)
      return digest(JSON.stringify([files, directories, [...symlinks], gaps]))
    }
    const entry = await this.source.stat(path, saltenv)
    return entry === undefined ? ABSENT : `${entry.hash} ${entry.mode}`
  }
}
