import { evaluatePiece, type Layer, type Piece } from '../../../../modules/pillar/assemble/layer.ts'
import { Recorder } from '../../../../modules/pillar/compile/readings.ts'
import { watchedPillar } from '../../../../modules/pillar/compile/watched-git.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import type { FileSource } from '../../../../shared/system/files/file-source.ts'
import type { PillarPlace } from '../../../../shared/system/git/environments.ts'
import { type HostCall, JINJA_MODULES } from './confinement.ts'
import { EVERYTHING, type Mentions, mentionsIn, treeUrlsIn } from './mentions.ts'
import type { Revision } from './revision.ts'

/** One environment of the state tree, of `pillar_roots`, or of one remote of a git pillar. */
interface View {
  readonly tree: 'states' | 'pillar'
  /** Left out, it is the one that the revisions stand in for. */
  readonly saltenv?: string
  readonly git?: PillarPlace
}

/** A render that ended at a call. What it would have read afterwards is not known. */
export interface Stop {
  readonly call: HostCall
  /** It is an external source of pillar. */
  readonly isExternal?: boolean
  /** What was being rendered: the files whose paths begin with one of `paths`, and for a state, its arguments. */
  readonly start: View & { readonly paths: readonly string[]; readonly text?: string }
}

interface Reached {
  readonly hasDifferingFile: boolean
  /** The beginnings of top-level pillar keys. */
  readonly pillarKeys: ReadonlySet<string>
}

const STATES: View = { tree: 'states' }
const MAX_TEMPLATE_BYTES = 4 * 2 ** 20

/** Tells whether a render that stopped could have gone on to read anything that differs between two revisions. */
export class Reach {
  readonly #differing = new Map<string, Promise<string[]>>()
  readonly #reached = new Map<string, Promise<Reached>>()
  readonly #urlsInPillar = new WeakMap<Piece, string[]>()

  /** `isScannable` is false where Jinja has other delimiters, so that any file may name any other. */
  constructor(
    private readonly from: Revision,
    private readonly to: Revision,
    private readonly isScannable: boolean,
  ) {}

  /** The paths that are in only one revision, or have other contents. Of the state tree, only one environment can have any. */
  differing(view = STATES): Promise<string[]> {
    const compared = view.tree === 'states' ? STATES : view
    return remember(this.#differing, JSON.stringify(compared), async () => {
      const saltenv = compared.saltenv ?? this.from.saltenv
      const [from, to] = [filesOf(this.from, compared), filesOf(this.to, compared)]
      const differing: string[] = []
      const listings = [await from.list(saltenv), await to.list(saltenv)]
      for (const path of new Set(
        listings.flatMap(({ files, gaps = [] }) => [...files, ...gaps.map((gap) => gap.path)]),
      )) {
        // Git can tell that a file is the same without reading it.
        const idIn = ({ tree }: Revision) => tree.blobId(path, saltenv).catch(unreadable)
        if (compared === STATES && (await idIn(this.from)) === (await idIn(this.to))) continue
        const hashIn = (files: FileSource) => files.stat(path, saltenv).then((entry) => entry?.hash, unreadable)
        if ((await hashIn(from)) !== (await hashIn(to))) differing.push(path)
      }
      return differing
    })
  }

  /** The layers are the pillar that the render sees under each revision. */
  async differs({ start }: Stop, [from, to]: readonly [Layer, Layer]): Promise<boolean> {
    const slots = [...new Set([...from.keys(), ...to.keys()])]
    const urls = new Set<string>()
    // The pillar that it reads may name more files, and those more pillar.
    for (let next = start; ; ) {
      const { hasDifferingFile, pillarKeys } = await remember(this.#reached, JSON.stringify(next), () =>
        this.#follow(next),
      )
      if (hasDifferingFile) return true
      const known = urls.size
      for (const slot of slots.filter((each) => [...pillarKeys].some((key) => each.startsWith(key, 1)))) {
        const piece = from.get(slot)
        if (piece === undefined || piece.id !== to.get(slot)?.id) return true
        for (const url of remember(this.#urlsInPillar, piece, () => treeUrlsIn(repr(evaluatePiece(piece)), [''])))
          urls.add(url)
      }
      if (urls.size === known) return false
      next = { ...STATES, paths: [...urls] }
    }
  }

  /** One revision is enough to follow: where the other would lead elsewhere, a file on the way differs. */
  async #follow({ paths, text = '', ...own }: Stop['start']): Promise<Reached> {
    const pillarKeys = new Set<string>()
    const wanted = new Map<string, readonly [View, string]>()
    const want = (view: View, prefixes: readonly string[]): void => {
      for (const prefix of prefixes) remember(wanted, JSON.stringify([view, prefix]), () => [view, prefix] as const)
    }
    const take = (view: View, mentions: Mentions): void => {
      want(view, mentions.imports)
      // A file of another environment may name one of this.
      if (view.tree === 'states') for (const each of [view, STATES]) want(each, [...mentions.imports, ...mentions.urls])
      else want(STATES, mentions.urls)
      for (const name of [...mentions.modules, ...JINJA_MODULES]) want(STATES, this.#codeOf(name))
      for (const key of mentions.pillarKeys) pillarKeys.add(key)
    }
    want(own, paths)
    take(own, mentionsIn(text, '', []))
    const scanned = new Set<string>()
    for (const [view, prefix] of wanted.values()) {
      const isWanted = (path: string): boolean => path.startsWith(prefix)
      if ((await this.differing(view)).some(isWanted)) return { hasDifferingFile: true, pillarKeys }
      const [files, saltenv] = [filesOf(this.from, view), view.saltenv ?? this.from.saltenv]
      for (const path of (await files.list(saltenv)).files.filter(isWanted)) {
        const name = `${view.tree} ${saltenv} ${path}`
        if (scanned.has(name)) continue
        scanned.add(name)
        if (((await files.stat(path, saltenv))?.size ?? 0) > MAX_TEMPLATE_BYTES) continue
        const source = new TextDecoder().decode(await files.read(path, saltenv))
        take(view, this.isScannable ? mentionsIn(source, path, paths) : EVERYTHING)
      }
    }
    return { hasDifferingFile: false, pillarKeys }
  }

  #codeOf(module: string): string[] {
    const paths = [this.from, this.to].flatMap(({ modules }) => modules.get(module) ?? [])
    return paths.length === 0 ? [] : [...paths, '_utils/']
  }
}

function filesOf({ tree: states, pins }: Revision, { tree, git }: View): FileSource {
  return tree === 'states' ? states : watchedPillar(pins, new Recorder(), git)
}

/** Such as a link that leads out of the tree. Why it cannot be read stands for its contents. */
function unreadable(error: unknown): string {
  if (error instanceof BrineError) return error.message
  throw error
}
