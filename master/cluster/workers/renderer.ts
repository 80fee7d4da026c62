import { LRUCache } from 'lru-cache'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { type Pins, pinRoots } from '../../../shared/system/files/pins.ts'
import type { RenderQueue } from '../../core/pillar/render-queue.ts'
import { type Root, rootsOf, translate } from '../trees/layout.ts'
import type { TreeWatch } from '../trees/tree-watch.ts'
import type { RenderOutcome, RenderRequest } from './protocol.ts'

/** Where things are on this machine. Every other option is the master's, so that templates see what they would there. */
const OWN_OPTIONS = ['file_roots', 'pillar_roots', 'extension_modules', 'gpg_keydir', 'config_dir', 'cachedir']

interface MasterSetup {
  readonly opts: Uint8Array
  readonly roots: readonly Root[]
}

/** Carries out a master's request on this machine's copy of the trees. */
export class Renderer {
  readonly #roots: readonly Root[]
  /** This machine's own. The master checks what was read through them against the run's revision. */
  readonly #pins: () => Promise<Pins>
  /** By instance, since a master's options last as long as its process. */
  readonly #masters = new LRUCache<string, MasterSetup, Uint8Array>({
    max: 256,
    memoMethod: (_instance, _stale, { context }) => this.#adopt(decodeDict(context)),
  })

  constructor(
    private readonly opts: Dict,
    private readonly pool: RenderQueue,
    private readonly trees: TreeWatch,
  ) {
    this.#roots = rootsOf(opts)
    const settings = readPillarSettings(opts)
    this.#pins = coalesce(() => pinRoots(settings))
  }

  async render({ master, task, tree }: RenderRequest): Promise<RenderOutcome> {
    if (tree !== undefined && tree !== (await this.trees.pillar.fresh())) return { kind: 'declined' }
    const { opts, roots } = this.#masters.memo(master, { context: task.input.opts })
    try {
      const pins = await this.#pins()
      const report = await this.pool.run({ ...task, input: { ...task.input, opts, pins, remote: true } })
      const files = translate(report.readings.files, this.#roots, roots)
      return { kind: 'done', report: { ...report, readings: { ...report.readings, files } } }
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      if (error.code === 'unavailable') return { kind: 'declined' }
      return { kind: 'lost', code: error.code, message: error.message, tree: await this.trees.pillar.fresh() }
    }
  }

  #adopt(theirs: Dict): MasterSetup {
    const roots = rootsOf(theirs)
    for (const name of OWN_OPTIONS) {
      const own = this.opts.get(name)
      if (own === undefined) theirs.delete(name)
      else theirs.set(name, own)
    }
    return { opts: encodeValue(theirs), roots }
  }
}
