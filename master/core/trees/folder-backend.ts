import * as z from 'zod/mini'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, messageOf, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import { gapError } from '../../../shared/system/files/gaps.ts'
import {
  areInPlace,
  faultsOf,
  foldersOf,
  type Pins,
  pinRoots,
  type TreeOptions,
} from '../../../shared/system/files/pins.ts'
import {
  changedError,
  linkChangedSince,
  presentMoment,
  treeChangedSince,
} from '../../../shared/system/files/revision.ts'
import { environmentsOf } from '../../../shared/system/files/tree.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../config.ts'
import { parseFrame } from '../schemas.ts'
import { Contents } from './contents.ts'
import { Leases, type Records } from './leases.ts'
import type { Piece, RevisionBackend, ServedRevision } from './revisions.ts'
import { Scans } from './scans.ts'
import type { Scan } from './tree-scanner.ts'

/** A revision's name encodes this whole description, so a master keeps nothing for each run. */
const DESCRIPTION = z.object({
  pins: z.string().check(z.maxLength(64)),
  takenAt: z.number(),
  /** The scans that were made as it was taken. */
  listed: z.array(z.object({ saltenv: z.string(), version: z.string(), contents: z.string() })),
})
type Description = z.infer<typeof DESCRIPTION>

interface Parts {
  readonly environments: readonly string[]
  readonly scans: Scans
  readonly contents: Contents
  latestPins(): Promise<Pins>
}

const MAX_OPENINGS = 5
const MAX_LEASES_IN_MEMORY = 256
/** How long the health report waits for the roots, so that it can still report a mount that has hung. */
const ROOTS_TIMEOUT_MS = 3000

/** Revisions of `file_roots` and `pillar_roots`. */
export class FolderBackend implements RevisionBackend {
  readonly #parts: Parts
  readonly #leases: Leases<Pins>

  constructor(
    options: MasterOptions,
    trees: TreeOptions,
    store: Records,
    private readonly log: Logger,
  ) {
    this.#leases = new Leases(store, 'tree-pins-v1', MAX_LEASES_IN_MEMORY)
    this.#parts = {
      environments: environmentsOf(trees.file_roots),
      scans: new Scans(options, log),
      contents: new Contents(),
      latestPins: coalesce(() => pinRoots(trees)),
    }
  }

  async open(saltenvs: readonly string[] | 'all'): Promise<ServedRevision> {
    const { environments, scans, latestPins } = this.#parts
    const wanted = saltenvs === 'all' ? environments : saltenvs
    for (let count = 0; count < MAX_OPENINGS; count++) {
      const pins = await latestPins()
      const takenAt = presentMoment()
      // An environment that cannot be read fails whatever goes on to use it.
      const readable = wanted.filter((saltenv) => unlessRefused(() => foldersOf(pins, 'file_roots', saltenv)))
      const listed = await Promise.all(
        readable.map(async (saltenv) => {
          const { version, contents } = await scans.fresh(pins, saltenv)
          return { saltenv, version, contents }
        }),
      )
      if (!(await areInPlace(readable.flatMap((saltenv) => foldersOf(pins, 'file_roots', saltenv))))) continue
      return new FolderRevision({ pins: pins.name, takenAt, listed }, pins, this.#parts)
    }
    throw new BrineError('failed', 'file_roots keeps being replaced')
  }

  async find(name: string): Promise<ServedRevision> {
    const description = parseFrame(DESCRIPTION, Buffer.from(name, 'base64url'), 'revision')
    const { environments } = this.#parts
    if (description.listed.length > environments.length + 1) throw new BrineError('invalid', 'malformed revision')
    const pins = (await this.#leases.find(description.pins).catch(() => undefined)) ?? (await this.#parts.latestPins())
    return new FolderRevision(description, pins, this.#parts)
  }

  /** Nothing waits for the store: without the lease, a run is still served for as long as its trees are unchanged. */
  renew({ pins }: ServedRevision): void {
    this.#leases
      .renew(pins)
      .catch((error: unknown) => this.log.debug(`cannot store where the trees are: ${messageOf(error)}`))
  }

  async faults(): Promise<string[]> {
    const { scans, latestPins } = this.#parts
    const over = new AbortController()
    const silence = pause(ROOTS_TIMEOUT_MS, over.signal).then(() => [
      'a folder of file_roots or pillar_roots does not answer',
    ])
    const found = latestPins().then(faultsOf, (error: unknown) => [messageOf(error)])
    const roots = await Promise.race([found, silence]).finally(() => over.abort())
    return [...roots, ...scans.gaps().map(({ gap, saltenv }) => gapError(gap, saltenv).message)]
  }

  close(): Promise<void> {
    return this.#parts.scans.close()
  }
}

class FolderRevision implements ServedRevision {
  readonly takenAt: number
  readonly environments: readonly string[]
  readonly isPinned: boolean

  constructor(
    private readonly description: Description,
    readonly pins: Pins,
    private readonly parts: Parts,
  ) {
    this.takenAt = description.takenAt
    this.environments = parts.environments
    this.isPinned = pins.name === description.pins
  }

  get name(): string {
    return Buffer.from(pack(this.description)).toString('base64url')
  }

  latestPins(): Promise<Pins> {
    return this.parts.latestPins()
  }

  async hasSameStates(pins: Pins): Promise<boolean> {
    for (const { saltenv, contents } of this.description.listed) {
      const scan = await this.parts.scans.fresh(pins, saltenv)
      if (scan.contents !== contents || !(await areInPlace(foldersOf(pins, 'file_roots', saltenv)))) return false
    }
    return true
  }

  digests(): [string, string][] {
    return this.description.listed.flatMap(({ saltenv, version }): [string, string][] => {
      const scan = this.parts.scans.kept(version)
      return scan === undefined ? [] : [[saltenv, scan.digest]]
    })
  }

  async manifest(saltenv: string): ReturnType<ServedRevision['manifest']> {
    const listed = this.#listed(saltenv)
    const scan = listed ? await this.#asListed(listed) : await this.#listLater(saltenv)
    if (scan === undefined) throw changedError(`the environment '${saltenv}'`)
    const whole = scan.gaps.find(({ path }) => path === '')
    return { digest: scan.digest, manifest: scan.manifest, refusal: whole && gapError(whole, saltenv) }
  }

  /** Contents go by their hash, so any scan that lists them will do. */
  async pieces(saltenv: string, wanted: readonly Piece[]): Promise<(Uint8Array | null)[]> {
    const { scans, contents } = this.parts
    const own = scans.kept(this.#listed(saltenv)?.version)
    let rescanned: Promise<Scan[]> | undefined
    const pieces: (Uint8Array | null)[] = []
    for (const piece of wanted) {
      let bytes = (await contents.piece([own], piece)) ?? (await contents.piece(scans.listing(piece.hash), piece))
      if (bytes === null) {
        rescanned ??= this.#rescan(saltenv)
        bytes = await contents.piece(await rescanned, piece)
      }
      pieces.push(bytes)
    }
    return pieces
  }

  #listed(saltenv: string): Description['listed'][number] | undefined {
    return this.description.listed.find((each) => each.saltenv === saltenv)
  }

  async #asListed({ saltenv, version, contents }: Description['listed'][number]): Promise<Scan | undefined> {
    return this.parts.scans.kept(version) ?? (await this.#rescan(saltenv)).find((scan) => scan.contents === contents)
  }

  /** Scans the revision's folders and then the current ones, since the first may be another master's, or gone. */
  async #rescan(saltenv: string): Promise<Scan[]> {
    const latest = await this.latestPins()
    const places = latest.name === this.pins.name ? [latest] : [this.pins, latest]
    const readable = places.filter((pins) => unlessRefused(() => foldersOf(pins, 'file_roots', saltenv)))
    return Promise.all(readable.map((pins) => this.parts.scans.fresh(pins, saltenv, { mustWalk: true })))
  }

  /** An environment that was not listed at the start is served only if nothing in it has changed since. */
  async #listLater(saltenv: string): Promise<Scan | undefined> {
    const isInPlace = this.isPinned && (await areInPlace(foldersOf(this.pins, 'file_roots', saltenv)))
    const pins = isInPlace ? this.pins : await this.latestPins()
    const folders = foldersOf(pins, 'file_roots', saltenv)
    if (!isInPlace) {
      const swapped = await Promise.all(folders.map(({ path }) => linkChangedSince(path, this.takenAt)))
      if (swapped.includes(true) || !(await this.hasSameStates(pins))) return undefined
    }
    const scan = await this.parts.scans.fresh(pins, saltenv)
    return (await treeChangedSince(scan, this.takenAt)) || !(await areInPlace(folders)) ? undefined : scan
  }
}
