import { setImmediate } from 'node:timers/promises'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { withRegexTimeLimit } from '../../../shared/data/python/regex.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import type { Candidate, Target } from '../../../shared/targeting/target.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import type { Peers } from '../peers.ts'
import type { PillarService } from '../pillar/service.ts'
import type { GrainCache } from './grain-cache.ts'

export interface Resolved {
  readonly minions: string[]
  /** Named outright, but with no accepted key. */
  readonly unknown: string[]
}

export interface Fleet {
  readonly ring: KeyRing
  readonly grains: GrainCache
  readonly pillar: PillarService
  readonly nodegroups: Dict
  readonly peers: Peers
}

type Targets = Omit<Fleet, 'pillar'> & { readonly pillar: Pick<PillarService, 'forTargeting'> }

/** Minions matched between two turns of the event loop. */
const SLICE = 500

/** The accepted minions that a target means. The job goes to these, and no minion is asked to match it again. */
export async function resolveTarget(
  { target, targetType, delimiter }: TargetExpression,
  fleet: Targets,
): Promise<Resolved> {
  const parsed = parseTarget(target, targetType, { nodegroups: fleet.nodegroups, delimiter })
  // Keys and grains may just have changed through another master.
  await fleet.peers.sync()
  if (parsed.ids !== undefined) {
    const accepted = (id: string): boolean => fleet.ring.isAccepted(id)
    return { minions: parsed.ids.filter(accepted), unknown: parsed.ids.filter((id) => !accepted(id)) }
  }
  const ids = fleet.ring.acceptedIds()
  const minions: string[] = []
  for (let start = 0; start < ids.length; start += SLICE) {
    if (start > 0) await setImmediate()
    const candidates = await Promise.all(ids.slice(start, start + SLICE).map((id) => candidate(id, parsed, fleet)))
    minions.push(...withRegexTimeLimit(() => candidates.filter((each) => parsed.matches(each))).map(({ id }) => id))
  }
  return { minions, unknown: [] }
}

async function candidate(id: string, target: Target, fleet: Targets): Promise<Candidate> {
  if (!target.needsGrains && !target.needsPillar) return { id }
  const grains = fleet.grains.of(id)
  // A minion that has never connected has no grains to render a pillar from.
  if (!target.needsPillar || !fleet.grains.has(id)) return { id, grains }
  try {
    return { id, grains, pillar: await fleet.pillar.forTargeting({ id, grains }) }
  } catch (error) {
    // Guessing could send `not I@role:db` to a database.
    throw new BrineError('failed', `cannot tell whether ${id} matches, because its pillar fails: ${messageOf(error)}`)
  }
}
