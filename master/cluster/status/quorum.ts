import { type Member, membersUp } from '../members/member.ts'
import { type ClusterStatus, livePrimary, type RedisNode, type SentinelView, viewsOf } from './cluster-status.ts'

/** Names and addresses to think of as gone. */
export type Lost = ReadonlySet<string>

const NONE: Lost = new Set()

export interface Votes {
  readonly up: number
  /** Dead ones too, until they are removed. */
  readonly known: number
  readonly needed: number
}

/** How many more of each may fail, whichever they are. -1 means that too many already have. */
export interface Tolerance {
  readonly masters: number
  readonly redis: number
  /** Missing where there are no Sentinels. */
  readonly sentinels?: number
}

/** `quorum` only declares a primary down. To replace it also takes a majority of all the Sentinels that are known. */
export function votesNeeded(known: number, quorum: number): number {
  return Math.max(quorum, Math.floor(known / 2) + 1)
}

/** The count of the Sentinel that is best placed to lead a failover. A vote counts only if it answers here too. */
export function votes(cluster: ClusterStatus, lost = NONE): Votes {
  const voters = cluster.sentinels.filter(({ address, view }) => view !== undefined && !lost.has(address))
  const count = ({ peers, quorum }: SentinelView): Votes => ({
    up: 1 + peers.filter(({ address, down }) => !down && voters.some((each) => each.address === address)).length,
    known: 1 + peers.length,
    needed: votesNeeded(1 + peers.length, quorum),
  })
  const counts = voters.flatMap(({ view }) => (view === undefined ? [] : [count(view)]))
  const known = cluster.sentinels.length
  const nobody = { up: 0, known, needed: votesNeeded(known, viewsOf(cluster)[0]?.quorum ?? 1) }
  return counts.sort((a, b) => b.up - b.needed - (a.up - a.needed))[0] ?? nobody
}

export function hasQuorum(cluster: ClusterStatus, lost = NONE): boolean {
  const { up, needed } = votes(cluster, lost)
  return up >= needed
}

/** The replicas that the Sentinels could promote. */
export function promotableReplicas(cluster: ClusterStatus, lost = NONE): string[] {
  const known = viewsOf(cluster).flatMap(({ replicas }) => replicas.filter(({ down }) => !down))
  return cluster.nodes
    .filter(
      ({ address, electable }) => electable && !lost.has(address) && known.some((each) => each.address === address),
    )
    .map(({ address }) => address)
}

export function replicasInStep({ nodes }: ClusterStatus, lost = NONE): string[] {
  return nodes.filter(({ address, inStep }) => inStep && !lost.has(address)).map(({ address }) => address)
}

/** Whether writes would be acknowledged, after a failover if need be. */
export function canWrite(cluster: ClusterStatus, lost = NONE): boolean {
  const primary = livePrimary(cluster)
  if (primary === undefined || primary.refusal !== undefined) return false
  const replicas = replicasInStep(cluster, lost)
  if (!lost.has(primary.address)) return replicas.length >= cluster.minReplicas
  const promotable = promotableReplicas(cluster, lost).some((address) => replicas.includes(address))
  return hasQuorum(cluster, lost) && promotable && replicas.length - 1 >= cluster.minReplicas
}

/** The masters that minions can go to. */
export function servingMasters(members: readonly Member[], lost = NONE): Member[] {
  return membersUp(members, 'master').filter(({ name, drainMs }) => drainMs === undefined && !lost.has(name))
}

export function tolerance(cluster: ClusterStatus, lost = NONE): Tolerance {
  const spare = (servers: readonly RedisNode[], holds: typeof canWrite): number => {
    const candidates = servers.filter(
      ({ address, fault, inStep }) => (fault === undefined || inStep) && !lost.has(address),
    )
    const addresses = candidates.map(({ address }) => address)
    return fewestFatal(addresses, lost, (gone) => holds(cluster, gone)) - 1
  }
  return {
    // A drained master takes minions again when no other is left.
    masters:
      membersUp(cluster.current ? cluster.members : [], 'master').filter(({ name }) => !lost.has(name)).length - 1,
    redis: spare(cluster.nodes, canWrite),
    sentinels: cluster.sentinels.length === 0 ? undefined : spare(cluster.sentinels, hasQuorum),
  }
}

/** The failures of any kind that the cluster is sure to survive. */
export function failuresTolerated({ masters, redis, sentinels = Number.POSITIVE_INFINITY }: Tolerance): number {
  return Math.max(0, Math.min(masters, redis, sentinels))
}

/** Tries every combination, since servers are few and not alike: only some replicas may be promoted, for one. */
function fewestFatal(candidates: readonly string[], lost: Lost, holds: (lost: Lost) => boolean): number {
  if (!holds(lost)) return 0
  return Math.min(
    ...candidates.map((next, index) => 1 + fewestFatal(candidates.slice(index + 1), new Set([...lost, next]), holds)),
  )
}
