import type { PillarSettings } from '../../../modules/pillar/settings.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import type { Cache, CacheBudget } from './cache-budget.ts'
import type { Answer, PartRequest, Render, Renders } from './renders.ts'

/**
 * What a request may take in place of running an impure part: nothing, what `pillar_cache` allows, or the last run. `nested`
 * is `last` for a target that a pillar render is waiting for. It never takes or awaits a run that targets by pillar itself.
 */
export type Reuse = 'refresh' | 'configured' | 'last' | 'nested'

/** Ends the key of a run that was made for a nested request. */
const NESTED = ' nested'

interface Kept {
  readonly render: Render
  readonly keptAt: number
}

/** A minion's keys in the cache, and the latest run under way for each. */
interface Holdings {
  readonly keys: Set<string>
  readonly underWay: Map<string, Promise<Render>>
}

/** A minion chooses its environments, and so could otherwise make up keys without end. */
const MAX_KEPT_PER_MINION = 1000

/** Impure renders, each for one minion alone. The last is always kept, since targeting by pillar must not run them. */
export class PrivateParts {
  readonly #kept: Cache<Kept>
  readonly #minions = new Map<string, Holdings>()

  constructor(
    memory: CacheBudget,
    private readonly renders: Renders,
    private readonly settings: PillarSettings,
  ) {
    this.#kept = memory.newCache()
  }

  async answer(request: PartRequest, reuse: Reuse): Promise<Answer> {
    const { id, saltenv, pillarenv } = request.values.subject
    const ownKey = JSON.stringify([id, saltenv, pillarenv, request.key])
    const last = reuse === 'nested' ? this.#kept.get(ownKey)?.render : undefined
    if (last && !last.targetsByPillar && (await this.renders.whyOutdated(last, request)) === undefined)
      return { render: last, status: 'reused', why: 'the minion last got it' }
    const key = reuse === 'nested' ? ownKey + NESTED : ownKey
    const holdings = remember(this.#minions, id, () => ({ keys: new Set<string>(), underWay: new Map() }))
    let why = 'a refresh was asked for'
    // Not even a run that is under way will do, since it may have read its source before this request was made.
    if (reuse === 'configured' && !this.settings.pillar_cache) why = 'it runs every time, since pillar_cache is off'
    else if (reuse !== 'refresh') {
      const kept = this.#kept.get(key)
      const unfit = this.#whyUnfit(kept, reuse) ?? (kept && (await this.renders.whyOutdated(kept.render, request)))
      if (kept !== undefined && unfit === undefined)
        return { render: kept.render, status: 'reused', why: 'pillar_cache keeps it' }
      why = unfit ?? why
      const render = holdings.underWay.has(key) ? await holdings.underWay.get(key) : undefined
      if (render !== undefined && (!render.readings || (await this.renders.whyOutdated(render, request)) === undefined))
        return { render, status: 'joined', why }
    }
    return { render: await this.#render(key, holdings, request), status: 'rendered', why }
  }

  forget(id: string): void {
    const holdings = this.#minions.get(id)
    for (const key of holdings?.keys ?? []) this.#kept.delete(key)
    this.#minions.delete(id)
  }

  #whyUnfit(kept: Kept | undefined, reuse: Reuse): string | undefined {
    const { pillar_cache_ttl } = this.settings
    if (kept === undefined) return 'nothing was kept for this minion'
    const expired = reuse === 'configured' && performance.now() - kept.keptAt >= pillar_cache_ttl * 1000
    return expired ? 'pillar_cache_ttl has passed' : undefined
  }

  async #render(key: string, holdings: Holdings, request: PartRequest): Promise<Render> {
    const underWay = this.renders.run(request, false, key.endsWith(NESTED))
    holdings.underWay.set(key, underWay)
    try {
      const render = await underWay
      // A run that began later has the newer data, and one for a deleted key must leave nothing behind.
      const current =
        holdings.underWay.get(key) === underWay && this.#minions.get(request.values.subject.id) === holdings
      if (current && !('reason' in render.result)) this.#keep(key, holdings, render)
      return render
    } finally {
      if (holdings.underWay.get(key) === underWay) holdings.underWay.delete(key)
    }
  }

  #keep(key: string, { keys }: Holdings, render: Render): void {
    // What an earlier nested run read may have changed by now.
    this.#kept.delete(key + NESTED)
    this.#kept.set(key, { render, keptAt: performance.now() }, render.bytes)
    keys.delete(key)
    keys.add(key)
    const [oldest] = keys
    if (keys.size <= MAX_KEPT_PER_MINION || oldest === undefined) return
    keys.delete(oldest)
    this.#kept.delete(oldest)
  }
}
