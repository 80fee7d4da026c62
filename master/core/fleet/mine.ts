import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { MAX_MINE_ENTRIES } from '../../../shared/protocol/limits.ts'
import type { MineFinding, MineQuery, MineUpdate } from '../../../shared/protocol/mine.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import type { Target } from '../../../shared/targeting/target.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import type { Store } from '../store.ts'
import { type MineReads, refusePillarTarget } from './mine-reads.ts'
import { type Fleet, resolveTarget } from './resolve-target.ts'

/** Values that minions share with each other. */
export class Mine {
  constructor(
    private readonly store: Store,
    private readonly fleet: Fleet,
    private readonly reads: MineReads,
  ) {}

  async write(id: string, update: MineUpdate): Promise<void> {
    for (const { readers } of update.put) if (readers !== undefined) this.#parse(readers)
    // A write that fails may have been made all the same.
    const hasRoom = await this.store.updateMine(id, update).finally(() => this.reads.noteWrite())
    if (!hasRoom) throw new BrineError('limit', `a minion may keep ${MAX_MINE_ENTRIES} entries in the mine`)
  }

  /** `reader` is the minion that asks, or that a pillar is rendered for. An operator sees everything. */
  async read(query: TargetExpression & Partial<MineQuery>, reader?: string): Promise<MineFinding[]> {
    if (reader !== undefined) this.#parse(query)
    const { names } = query
    const findings =
      reader === undefined || names === undefined
        ? await this.store.mine((await resolveTarget(query, this.fleet)).minions, names)
        : await this.reads.findings({ ...query, names })
    const verdicts = new Map<string, boolean>()
    const mayRead = ({ readers }: MineFinding): boolean =>
      reader === undefined ||
      readers === undefined ||
      remember(verdicts, JSON.stringify(readers), () => this.#admits(readers, reader))
    return findings.filter(mayRead).map(({ minion, name, payload }) => ({ minion, name, payload }))
  }

  #admits(readers: TargetExpression, id: string): boolean {
    try {
      return this.#parse(readers).matches({ id, grains: this.fleet.grains.of(id) })
    } catch (error) {
      // One minion's rule, say with a nodegroup that has since gone, must not spoil what the others share.
      if (error instanceof BrineError) return false
      throw error
    }
  }

  #parse({ target, targetType, delimiter }: TargetExpression): Target {
    const parsed = parseTarget(target, targetType, { nodegroups: this.fleet.nodegroups, delimiter })
    if (parsed.needsPillar) refusePillarTarget()
    return parsed
  }
}
