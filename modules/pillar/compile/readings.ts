import type { Dirent } from 'node:fs'
import type { TreeName } from '../../../shared/system/files/pins.ts'
import type { BlobReading } from '../../../shared/system/git/layered-source.ts'
import { digest } from '../assemble/layer.ts'

/** Something that a render looked at and that differs between requests. With no key, it is the whole dict. */
export interface Input {
  readonly source: 'grains' | 'opts' | 'pillar'
  readonly key?: string
}

/**
 * What a render found at an absolute path. A path that ends in a slash was looked at as a folder. It starts with a root
 * as configured, not with where that led, so a reading holds for every release in which the file is the same.
 */
export interface FileReading {
  readonly path: string
  readonly version: string
}

/** Which folders an environment had. */
export interface RootReading {
  readonly tree: TreeName
  readonly saltenv: string
  readonly layout: string
}

/** All that a render depended on, as plain data. */
export interface Readings {
  /** In the order of first use. */
  readonly inputs: readonly Input[]
  readonly files: readonly FileReading[]
  readonly roots: readonly RootReading[]
  /** Left out if it read nothing from git. */
  readonly blobs?: readonly BlobReading[]
}

export const ABSENT = 'absent'
/** A link that leads nowhere. */
export const DANGLING = 'dangling'
export const UNREADABLE = 'unreadable'
/** The version of something that changed while a render read it. No check ever gives this. */
const UNSTEADY = 'unsteady'

export function folderVersion(entries: readonly Dirent[]): string {
  const described = entries.map((entry) => `${entry.name}/${entry.isDirectory()}/${entry.isFile()}`)
  return digest(described.sort().join('/'))
}

/** Collects the readings of one render. */
export class Recorder {
  readonly #inputs = new Map<string, Input>()
  readonly #files = new Map<string, string>()
  readonly #roots = new Map<string, RootReading>()
  readonly #blobs = new Map<string, BlobReading>()

  input(source: Input['source'], key?: string): void {
    if (!this.#inputs.has(source)) this.#inputs.set(key === undefined ? source : `${source}:${key}`, { source, key })
  }

  file(path: string, version: string): void {
    this.#files.set(path, (this.#files.get(path) ?? version) === version ? version : UNSTEADY)
  }

  root(reading: RootReading): void {
    this.#roots.set(`${reading.tree} ${reading.saltenv}`, reading)
  }

  blob(reading: BlobReading): void {
    this.#blobs.set(JSON.stringify(reading), reading)
  }

  readings(): Readings {
    return {
      inputs: [...this.#inputs.values()],
      files: Array.from(this.#files, ([path, version]) => ({ path, version })),
      roots: [...this.#roots.values()],
      ...(this.#blobs.size > 0 && { blobs: [...this.#blobs.values()] }),
    }
  }
}
