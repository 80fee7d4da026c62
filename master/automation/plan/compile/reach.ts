import { evaluatePiece, type Layer } from '../../../../modules/pillar/assemble/layer.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import type { FileSource } from '../../../../shared/system/files/file-source.ts'
import { type HostCall, JINJA_MODULES } from './confinement.ts'
import { EVERYTHING, type Mentions, mentionsIn, treeUrlsIn } from './mentions.ts'
import type { Revision } from './revision.ts'

type Tree = 'states' | 'pillar'

/** A render that ended at a call. What it would have read afterwards is not known. */
export interface Stop {
  readonly call: HostCall
  /** It is an external source of pillar. */
  readonly isExternal?: boolean
  /** What was being rendered: the files whose paths begin with one of `paths`, and for a state, its arguments. */
  readonly start: {
    readonly tree: Tree
    readonly saltenv?: string
    readonly paths: readonly string[]
    readonly text?: string
  }
}

interface Reached {
  readonly hasDifferingFile: boolean
  /** The beginnings of top-level pillar keys. */
  readonly pillarKeys: ReadonlySet<string>
}

const MAX_TEMPLATE_BYTES = 4 * 2 ** 20

/** Tells whether a render that stopped could have gone on to read anything that differs between two revisions. */
export class Reach {
  readonly #differing = new Map<Tree, Promise<string[]>>()
  readonly #reached = new Map<string, Promise<Reached>>()
  readonly #urlsInPillar = new WeakMap<object, string[]>()

  /** `isScannable` is false where Jinja has other delimiters, so that any file may name any other. */
  constructor(
    private readonly from: Revision,
    private readonly to: Revision,
    private readonly pillarenv: string,
    private readonly isScannable: boolean,
  ) {}

  /** The paths that are in only one revision, or have other contents. */
  differing(tree: Tree): Promise<string[]> {
    return remember(this.#differing, tree, async () => {
      const saltenv = this.#environmentOf(tree)
      const [from, to] = [filesOf(this.from, tree), filesOf(this.to, tree)]
      const paths = new Set([...(await from.list(saltenv)).files, ...(await to.list(saltenv)).files])
      const differing: string[] = []
      for (const path of paths)
        if ((await versionOf(from, path, saltenv)) !== (await versionOf(to, path, saltenv))) differing.push(path)
      return differing
    })
  }

  /** `pillars` are those that the render sees under each revision. */
  async differs({ start }: Stop, pillars: readonly [Layer, Layer]): Promise<boolean> {
    const { hasDifferingFile, pillarKeys } = await this.#reachedFrom(start)
    if (hasDifferingFile) return true
    const [from, to] = pillars
    const urls: string[] = []
    for (const slot of new Set([...from.keys(), ...to.keys()])) {
      if (![...pillarKeys].some((key) => slot.startsWith(key, 1))) continue
      const piece = from.get(slot)
      if (piece === undefined || piece.id !== to.get(slot)?.id) return true
      urls.push(...remember(this.#urlsInPillar, piece, () => treeUrlsIn(repr(evaluatePiece(piece)), [])))
    }
    if (urls.length === 0) return false
    const further = await this.#reachedFrom({ tree: 'states', saltenv: start.saltenv, paths: urls })
    const isDiffering = (slot: string): boolean => from.get(slot)?.id !== to.get(slot)?.id
    const differing = [...from.keys(), ...to.keys()].filter(isDiffering)
    return (
      further.hasDifferingFile ||
      differing.some((slot) => [...further.pillarKeys].some((key) => slot.startsWith(key, 1)))
    )
  }

  #reachedFrom(start: Stop['start']): Promise<Reached> {
    return remember(this.#reached, JSON.stringify(start), () => this.#follow(start))
  }

  /** One revision is enough to follow: where the other would lead elsewhere, a file on the way differs. */
  async #follow({ tree: own, saltenv, paths, text = '' }: Stop['start']): Promise<Reached> {
    const pillarKeys = new Set<string>()
    const wanted = { states: new Set<string>(), pillar: new Set<string>() }
    const queue: [Tree, string][] = []
    const want = (tree: Tree, prefixes: Iterable<string>): void => {
      for (const prefix of prefixes) if (!wanted[tree].has(prefix)) queue.push([tree, prefix])
      for (const prefix of prefixes) wanted[tree].add(prefix)
    }
    const take = (tree: Tree, mentions: Mentions): void => {
      want(tree, mentions.imports)
      want('states', mentions.urls)
      for (const name of mentions.modules) want('states', this.#codeOf(name))
      for (const key of mentions.pillarKeys) pillarKeys.add(key)
    }
    want(own, paths)
    want(
      'states',
      JINJA_MODULES.flatMap((name) => this.#codeOf(name)),
    )
    take(own, mentionsIn(text, '', []))
    const scanned = new Set<string>()
    for (const [tree, prefix] of queue) {
      const isWanted = (path: string): boolean => path.startsWith(prefix)
      if ((await this.differing(tree)).some(isWanted)) return { hasDifferingFile: true, pillarKeys }
      const files = filesOf(this.from, tree)
      for (const environment of new Set([
        (tree === own && saltenv) || this.#environmentOf(tree),
        this.#environmentOf(tree),
      ])) {
        for (const path of (await files.list(environment)).files.filter(isWanted)) {
          const name = `${tree} ${environment} ${path}`
          if (scanned.has(name)) continue
          scanned.add(name)
          if (((await files.stat(path, environment))?.size ?? 0) > MAX_TEMPLATE_BYTES) continue
          const source = new TextDecoder().decode(await files.read(path, environment))
          take(tree, this.isScannable ? mentionsIn(source, path, paths) : EVERYTHING)
        }
      }
    }
    return { hasDifferingFile: false, pillarKeys }
  }

  #codeOf(module: string): string[] {
    const paths = [this.from, this.to].flatMap(({ modules }) => modules.get(module) ?? [])
    return paths.length === 0 ? [] : [...paths, '_utils/']
  }

  #environmentOf(tree: Tree): string {
    return tree === 'states' ? this.from.saltenv : this.pillarenv
  }
}

function filesOf(revision: Revision, tree: Tree): FileSource {
  return tree === 'states' ? revision.states.source : revision.pillarFiles
}

async function versionOf(files: FileSource, path: string, saltenv: string): Promise<string | undefined> {
  return (await files.stat(path, saltenv))?.hash
}
