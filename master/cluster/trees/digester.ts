import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { FOR_PILLAR } from '../../../modules/pillar/render/tree-extensions.ts'
import { ANY_ENVIRONMENT, expandWildcards } from '../../../shared/files/tree.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import { type ScanSettings, TreeScanner } from '../../files/tree-scanner.ts'
import type { Root, Trees } from './layout.ts'

export interface DigesterSetup {
  readonly roots: readonly Root[]
  /** What the file server leaves out. Missing on a worker. */
  readonly served?: ScanSettings
}

/** Pillar reads whatever its links lead to. */
const EVERYTHING = { ignoreGlobs: [], ignoreRegexes: [], followLinks: true, linkRoots: ['/'] }

/** Digests the names and contents of files, but not their modes or times, which copying may change. It blocks. */
export class Digester {
  readonly #pillar = new FolderDigests(EVERYTHING)
  readonly #files: FolderDigests | undefined

  constructor(private readonly setup: DigesterSetup) {
    this.#files = setup.served && new FolderDigests(setup.served)
  }

  digest(): Omit<Trees, 'options'> {
    const foldersOf = (option: Root['option']): Folder[] =>
      this.setup.roots.filter((root) => root.option === option).flatMap(expand)
    const states = foldersOf('file_roots')
    const base = states.filter(({ environment }) => ['base', ANY_ENVIRONMENT].includes(environment))
    const code = [...codeIn(base, '_'), ...codeIn(foldersOf('extension_modules'), '')]
    return { files: this.#files?.of(states), pillar: this.#pillar.of([...foldersOf('pillar_roots'), ...code]) }
  }
}

interface Folder {
  /** The same on every machine. */
  readonly label: string
  readonly environment: string
  readonly path: string
}

function expand({ option, environment, base, rest }: Root, index: number): Folder[] {
  return expandWildcards(base + rest.replaceAll(ANY_ENVIRONMENT, '*')).map((path) => ({
    label: `${option} ${index} ${path.slice(base.length)}`,
    environment,
    path,
  }))
}

function codeIn(folders: readonly Folder[], prefix: string): Folder[] {
  return folders.flatMap(({ label, environment, path }) =>
    FOR_PILLAR.kinds.map((kind) => ({ label: `${label} ${kind}`, environment, path: join(path, prefix + kind) })),
  )
}

/** Has each folder scanned as an environment of its own, so that only files that changed are hashed again. */
class FolderDigests {
  readonly #roots = new Map<string, string[]>()
  readonly #scanner: TreeScanner

  constructor(settings: Omit<ScanSettings, 'roots'>) {
    this.#scanner = new TreeScanner({ ...settings, roots: this.#roots })
  }

  of(folders: readonly Folder[]): string {
    this.#roots.clear()
    for (const { label, path } of folders) this.#roots.set(label, [path])
    const digest = createHash('sha256')
    for (const { label } of folders) {
      const { files } = unpack(this.#scanner.scan(label).manifest) as Manifest
      for (const [path, hash] of files) digest.update(`${label}\0${path}\0${hash}\0`)
    }
    return digest.digest('hex')
  }
}
