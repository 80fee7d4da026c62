import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { FOR_PILLAR } from '../../../modules/pillar/render/tree-extensions.ts'
import { ANY_ENVIRONMENT, expandWildcards } from '../../../shared/files/tree.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import { type ScanSettings, TreeScanner } from '../../files/tree-scanner.ts'
import type { Root } from './layout.ts'

export type DigesterSetup = { readonly roots: readonly Root[] } & (
  | { readonly tree: 'pillar' }
  /** `served` says what the file server leaves out. */
  | { readonly tree: 'files'; readonly served: ScanSettings }
)

/** Pillar reads whatever its links lead to. */
const EVERYTHING = { ignoreGlobs: [], ignoreRegexes: [], followLinks: true, linkRoots: ['/'] }

/** Digests the names and contents of files, but not their modes or times, which copying may change. It blocks. */
export class Digester {
  /** Each folder is scanned as an environment of its own, so that none hides another's files. */
  readonly #environments = new Map<string, string[]>()
  readonly #scanner: TreeScanner

  constructor(private readonly setup: DigesterSetup) {
    this.#scanner = new TreeScanner({
      ...(setup.tree === 'files' ? setup.served : EVERYTHING),
      roots: this.#environments,
    })
  }

  digest(): string {
    this.#environments.clear()
    for (const { label, path } of this.#folders()) this.#environments.set(label, [path])
    const digest = createHash('sha256')
    for (const label of this.#environments.keys()) {
      const { files } = unpack(this.#scanner.scan(label).manifest) as Manifest
      for (const [path, hash] of files) digest.update(`${label}\0${path}\0${hash}\0`)
    }
    return digest.digest('hex')
  }

  #folders(): Folder[] {
    const foldersOf = (option: Root['option']): Folder[] =>
      this.setup.roots.filter((root) => root.option === option).flatMap(expand)
    const states = foldersOf('file_roots')
    if (this.setup.tree === 'files') return states
    const base = states.filter(({ environment }) => ['base', ANY_ENVIRONMENT].includes(environment))
    return [...foldersOf('pillar_roots'), ...codeIn(base, '_'), ...codeIn(foldersOf('extension_modules'), '')]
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
