import { MAX_DIFF_BYTES } from '../../../../modules/files/text/diff.ts'
import { evaluate } from '../../../../modules/pillar/assemble/layer.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import type { Secret } from '../../../../shared/secrets/forms.ts'
import { type FileOverlay, packFiles, pillarPatch } from '../../../../states/plan/overlay.ts'
import type { Minion, Pillars } from './pillars.ts'
import { openPillarCalls } from './planner.ts'
import type { Reach } from './reach.ts'
import type { Revision } from './revision.ts'
import type { StandIns } from './stand-ins.ts'

/** One revision, and how it differs from what is deployed. */
export interface Compared {
  readonly revision: Revision
  readonly reach: Reach
}

/** How one minion's pillar differs from the deployed one under each revision, encoded; or why that is not known. */
export type PillarPatches =
  { readonly patches: Uint8Array; readonly secrets: readonly Secret[] } | { readonly obstacle: string }

/** A job's arguments are small, so a larger file goes by its hash alone. */
const MAX_SENT_BYTES = MAX_DIFF_BYTES / 16

/** What a minion needs, besides the deployed trees, to compile both revisions itself. */
export class Overlays {
  constructor(
    private readonly deployed: Revision,
    private readonly sides: readonly [from: Compared, to: Compared],
    private readonly pillars: Pillars,
    private readonly standIns: StandIns,
  ) {}

  /** Both sides have every path that differs anywhere, so that a deploy meanwhile cannot come between them. */
  async files(): Promise<Uint8Array> {
    const paths = new Set((await Promise.all(this.sides.map(({ reach }) => reach.differing()))).flat())
    const overlayOf = async ({ revision: { states, saltenv } }: Compared): Promise<FileOverlay> => {
      const overlay: FileOverlay = []
      const readable = new Set((await states.source.list(saltenv)).files)
      for (const path of paths) {
        const entry = readable.has(path) ? await states.source.stat(path, saltenv) : undefined
        const bytes = entry && entry.size <= MAX_SENT_BYTES ? await states.source.read(path, saltenv) : undefined
        overlay.push({ path, entry, bytes })
      }
      return overlay
    }
    return packFiles([await overlayOf(this.sides[0]), await overlayOf(this.sides[1])])
  }

  /** The minion gets its real pillar from the deployed trees, so the master runs nothing of either revision for it. */
  async pillar(minion: Minion): Promise<PillarPatches> {
    const base = await this.pillars.compile(minion, this.deployed)
    if (base.fault !== undefined) return { obstacle: 'its deployed pillar does not render' }
    const patches = new Dict()
    const layers = [base.layer]
    for (const [index, { revision, reach }] of this.sides.entries()) {
      const own = await this.pillars.compile(minion, revision)
      if (own.fault !== undefined || (await openPillarCalls(base, own, reach)).length > 0)
        return { obstacle: `its pillar at ${revision.label} needs the master to run what is not deployed` }
      patches.set(index === 0 ? 'from' : 'to', pillarPatch(evaluate(base.layer.values()), evaluate(own.layer.values())))
      layers.push(own.layer)
    }
    const secrets = this.standIns.finder(layers, minion.grains)([patches]).foundIn(patches)
    return { patches: encodeValue(patches), secrets }
  }
}
