import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { FOR_PILLAR } from '../../../modules/pillar/compile/tree-extensions.ts'
import { ANY_ENVIRONMENT, expandWildcards, realFolders } from '../../../shared/system/files/tree.ts'
import { type Hashes, type ScanSettings, scanFolders } from '../../core/trees/tree-scanner.ts'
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
  /** By folder. Each is scanned by itself, so that none hides another's files. */
  #hashes = new Map<string, Hashes>()

  constructor(private readonly setup: DigesterSetup) {}

  digest(): string {
    const settings = this.setup.tree === 'files' ? this.setup.served : EVERYTHING
    const folders = this.#folders()
    const others = realFolders(folders.map(({ path }) => path))
    const known = this.#hashes
    const digest = createHash('sha256')
    this.#hashes = new Map()
    for (const { label, path } of folders) {
      const { scan, hashes } = scanFolders({ own: realFolders([path]), others }, settings, known.get(label))
      this.#hashes.set(label, hashes)
      if (scan.locations.size > 0) digest.update(`${label}\0${scan.contents}\0`)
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
