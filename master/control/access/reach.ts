import { remember } from '../../../shared/base/collections/remember.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { isCompound } from '../../../shared/protocol/compound.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { Fleet } from '../../core/fleet/resolve-target.ts'
import { resolveTarget } from '../../core/fleet/resolve-target.ts'
import { readArguments } from '../../core/shown-arguments.ts'
import type { JobRecord } from '../../core/store.ts'
import type { Grant } from './grants.ts'

/** Some of the minions. */
export interface Scope {
  /** Also those that have yet to come, or have been deleted. */
  readonly isAll: boolean
  readonly isEmpty: boolean
  has(id: string): boolean
}

export const ALL: Scope = { isAll: true, isEmpty: false, has: () => true }
export const NONE: Scope = { isAll: false, isEmpty: true, has: () => false }

/** Its `isEmpty` is true only where that is certain. */
export function intersection(scopes: readonly Scope[]): Scope {
  return {
    isAll: scopes.every(({ isAll }) => isAll),
    isEmpty: scopes.some(({ isEmpty }) => isEmpty),
    has: (id) => scopes.every((scope) => scope.has(id)),
  }
}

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

const unmasked = (call: Call): Call => ({ ...call, named: call.named.copy().set('unmask', true) })

/** Whoever may make one of these calls can read all of a minion's secrets anyway. */
export const READING_SECRETS: readonly Call[] = ['pillar.items', 'pillar.get', 'pillar.item', 'pillar.raw'].map((fun) =>
  unmasked({ fun, positional: [], named: new Dict() }),
)

/** The minions whose results of their own job a restricted user may have without masks. */
export function mayUnmask(
  { fun, args }: JobRecord,
  grants: readonly Grant[],
  isBlacklisted: (fun: string) => boolean,
  fleet: Fleet,
): Promise<Scope> {
  const given = fun.startsWith('pillar.') && !isCompound(fun) ? readArguments(args) : undefined
  const calls = given === undefined ? READING_SECRETS : [...READING_SECRETS, unmasked({ fun, ...given })]
  const open = calls.filter((call) => !isBlacklisted(call.fun))
  return new Reach(grants, fleet).where((grant) => open.some(grant.allows))
}
