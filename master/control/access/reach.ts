import { remember } from '../../../shared/base/collections/remember.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { type Fleet, resolveTarget } from '../../core/fleet/resolve-target.ts'
import type { Grant } from './acl.ts'

/** Some of the minions. */
export interface Scope {
  /** Also those that have yet to come, or have been deleted. */
  readonly isAll: boolean
  readonly isEmpty: boolean
  has(id: string): boolean
}

export const ALL: Scope = { isAll: true, isEmpty: false, has: () => true }
export const NONE: Scope = { isAll: false, isEmpty: true, has: () => false }

/** Where a user's grants hold. It resolves each target once, so make a new one for each decision. */
export class Reach {
  readonly #resolved = new Map<string, Promise<Set<string>>>()

  constructor(
    private readonly grants: readonly Grant[],
    private readonly fleet: Fleet,
  ) {}

  of(call: Call): Promise<Scope> {
    return this.where((grant) => grant.allows(call))
  }

  async where(counts: (grant: Grant) => boolean): Promise<Scope> {
    const targets = this.grants.filter(counts).map(({ target }) => target)
    if (targets.includes('*')) return ALL
    const sets = await Promise.all(
      targets.map((target) => remember(this.#resolved, target, () => this.#resolve(target))),
    )
    return { isAll: false, isEmpty: sets.every(({ size }) => size === 0), has: (id) => sets.some((set) => set.has(id)) }
  }

  async #resolve(target: string): Promise<Set<string>> {
    return new Set((await resolveTarget({ target, targetType: 'compound' }, this.fleet)).minions)
  }
}
