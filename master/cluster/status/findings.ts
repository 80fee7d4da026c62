import { counted, duration } from '../../../shared/base/text/words.ts'
import { DUPLICATE_HOST, membersUp } from '../members/member.ts'
import { TREE_REMEDY, treeDifferences } from '../members/tree-differences.ts'
import { asRedisWords } from '../redis/settings.ts'
import {
  type ClusterStatus,
  livePrimary,
  memoriesOf,
  type RedisNode,
  type SeenMember,
  viewsOf,
} from './cluster-status.ts'
import { hasQuorum, promotableReplicas, replicasInStep, votes } from './quorum.ts'

/** From worst to best. `down` stops jobs; `degraded` means that something has failed; a `note` is only untidy. */
const SEVERITIES = ['down', 'degraded', 'note'] as const

export interface Finding {
  readonly severity: (typeof SEVERITIES)[number]
  readonly problem: string
  readonly next: string
}

export type ClusterState = 'healthy' | 'degraded' | 'down'

const BAD_LOGIN = /WRONGPASS|NOAUTH|NOPERM/

const findingMaker =
  (severity: Finding['severity']) =>
  (problem: string, next: string): Finding[] => [{ severity, problem, next }]
const [down, degraded, note] = [findingMaker('down'), findingMaker('degraded'), findingMaker('note')]

/** All that is wrong, in the order in which to fix it. */
export function findingsOf(cluster: ClusterStatus): Finding[] {
  const all = [storeFindings, quorumFindings, sentinelFindings, nodeFindings, memberFindings].flatMap((find) =>
    find(cluster),
  )
  return SEVERITIES.flatMap((severity) => all.filter((finding) => finding.severity === severity))
}

export function clusterState(findings: readonly Finding[]): ClusterState {
  const worst = findings[0]?.severity ?? 'note'
  return worst === 'note' ? 'healthy' : worst
}

function storeFindings(cluster: ClusterStatus): Finding[] {
  const { sentinels } = cluster
  if (viewsOf(cluster).length === 0 && sentinels.some(({ fault = '' }) => BAD_LOGIN.test(fault)))
    return down('the Sentinels do not let this machine in', "correct 'redis_sentinel_password'")
  const primary = livePrimary(cluster)
  if (primary === undefined) return withoutPrimary(cluster)
  if (primary.refusal !== undefined) {
    const next = 'make room on it, by raising maxmemory or freeing its disk, or wait while it loads'
    return down(`the Redis primary ${primary.address} takes no writes: ${primary.refusal}`, next)
  }
  if (cluster.refusal !== undefined)
    return down(cluster.refusal, "compare this machine's cluster options with those of a master that works")
  const inStep = replicasInStep(cluster).length
  if (inStep >= cluster.minReplicas) return []
  return down(
    `no write is acknowledged: each needs ${counted(cluster.minReplicas, 'replica')}, with ${inStep} in step`,
    `start a stopped replica, or a new one with 'replicaof ${asRedisWords(primary.address)}'`,
  )
}

function withoutPrimary(cluster: ClusterStatus): Finding[] {
  const { primary, nodes, sentinels } = cluster
  const fault = nodes.find(({ address }) => address === primary)?.fault ?? 'it says that it is a replica'
  const problem =
    primary === undefined ? 'no Redis primary can be found' : `the Redis primary ${primary} is out: ${fault}`
  if (BAD_LOGIN.test(fault)) return down(problem, "correct the password in 'redis_url' or 'redis_password'")
  if (hasQuorum(cluster) && promotableReplicas(cluster).length > 0)
    return down(
      problem,
      'wait: the Sentinels can replace it, which takes their down-after-milliseconds and a little more',
    )
  const [survivor] = nodes.filter(({ role }) => role === 'replica').sort((a, b) => (b.offset ?? 0) - (a.offset ?? 0))
  const source = survivor === undefined ? 'backup=FILE' : `replica=${survivor.address}`
  const start = sentinels.length > 0 && !hasQuorum(cluster) ? 'start Redis and the stopped Sentinels' : 'start it again'
  // From a machine that is cut off, a healthy cluster looks just like this.
  const nothingAnswers = [...nodes, ...sentinels].every((server) => server.fault !== undefined)
  const first = nothingAnswers ? 'nothing answers here, so first ask from another machine. If it agrees, ' : ''
  return down(
    problem,
    `${first}${start}. If that cannot be done, set up a new Redis and: brine-run cluster.recover ${source}`,
  )
}

function quorumFindings(cluster: ClusterStatus): Finding[] {
  if (cluster.sentinels.every(({ fault = '' }) => BAD_LOGIN.test(fault))) return []
  const { up, known, needed } = votes(cluster)
  if (up < needed) {
    const alone = up === 0 ? ', and a master that reconnects cannot find it' : ''
    return degraded(
      `the Sentinels have no quorum (${up} of ${known} up, ${needed} needed): the primary cannot be replaced${alone}`,
      'start the stopped ones with their own configuration files, and neither add nor reset any. ' +
        'If they are gone for good: brine-run cluster.recover',
    )
  }
  const named = new Set(viewsOf(cluster).map(({ primary }) => primary))
  if (named.size === 1 && !viewsOf(cluster).some(({ failingOver }) => failingOver)) return []
  return degraded(
    `a failover is under way; the Sentinels name ${[...named].join(' and ')} as the primary`,
    'wait. If it lasts over a minute, check the network between the Sentinels',
  )
}

function sentinelFindings(cluster: ClusterStatus): Finding[] {
  const removable = hasQuorum(cluster)
  return cluster.sentinels.flatMap(({ address, fault, configured }) => {
    const list = "'redis_sentinels' on every master and worker, for their next restart"
    if (fault === undefined)
      return configured ? [] : note(`the Sentinel ${address} is not among this machine's options`, `add it to ${list}`)
    if (removable && memoriesOf(cluster, address).length === 0)
      return note(`the Sentinel ${address} does not answer, and the others do not count it`, `take it out of ${list}`)
    return degraded(`the Sentinel ${address} is out: ${fault}`, nextForServer(cluster, address))
  })
}

function nodeFindings(cluster: ClusterStatus): Finding[] {
  return cluster.nodes.flatMap((node) => [
    ...(node.address === cluster.primary ? [] : replicaFindings(cluster, node)),
    ...(node.hazards ?? []).flatMap((setting) =>
      degraded(`Redis at ${node.address} can lose data`, `set '${setting}' there, and in its configuration file`),
    ),
  ])
}

function replicaFindings(cluster: ClusterStatus, { address, fault, role, inStep }: RedisNode): Finding[] {
  // Without Sentinels, no master ever needs to reach a replica.
  if (inStep && cluster.sentinels.length === 0) return []
  if (fault !== undefined) return degraded(`Redis at ${address} is out: ${fault}`, nextForServer(cluster, address))
  if (inStep || livePrimary(cluster) === undefined) return []
  if (role === 'primary') {
    const next = `wait for the Sentinels to demote it, or else make it a replica of ${cluster.primary}`
    return degraded(`Redis at ${address} takes itself for the primary too`, next)
  }
  return degraded(
    `the replica ${address} is not in step with the primary`,
    "wait while it copies the data. If it lasts, read its log, and check its 'replicaof' and 'masterauth'",
  )
}

function nextForServer(cluster: ClusterStatus, address: string): string {
  const memories = memoriesOf(cluster, address)
  if (memories.length > 0 && memories.every(({ down }) => !down))
    return "the Sentinels still reach it: if that lasts, check the network from here, and this machine's passwords"
  if (!hasQuorum(cluster) || livePrimary(cluster) === undefined) return 'start it again'
  return `start it again. If it is gone for good, remove first, then add: brine-run cluster.remove ${address}`
}

function memberFindings(cluster: ClusterStatus): Finding[] {
  const { members, current, unreadable, takenAt = 0 } = cluster
  if (!current) {
    return members
      .filter(({ listening }) => listening === false)
      .flatMap(({ name }) => degraded(`the master ${name} takes no connections`, 'start it once the store is back'))
  }
  const versions = new Set(members.filter(({ state }) => state === 'up').map(({ version }) => version))
  return [
    ...(membersUp(members, 'master').length > 0 ? [] : down('no master is running', 'start brine-master')),
    ...members.flatMap((member) => findingsOfMember(member, takenAt)),
    ...treeDifferences(members).flatMap((difference) => degraded(difference, TREE_REMEDY)),
    ...unreadable.flatMap((name) =>
      note(`the record of ${name} does not open with this cluster's secret`, `brine-run cluster.remove ${name}`),
    ),
    ...(versions.size < 2 ? [] : note(`the members run versions ${[...versions].join(' and ')}`, 'finish the upgrade')),
  ]
}

function findingsOfMember(member: SeenMember, now: number): Finding[] {
  const { name, role, state, seenAt, drainMs } = member
  const ago = duration(now - seenAt)
  if (state !== 'up') {
    return degraded(
      `the ${role} ${name} ${state === 'stopped' ? `was stopped ${ago} ago` : `has been silent for ${ago}`}`,
      `start it again. If it is gone for good: brine-run cluster.remove ${name}`,
    )
  }
  if (member[DUPLICATE_HOST] !== undefined)
    return degraded(`two ${role}s are named ${name}`, "give each its own 'cluster_node_name', and restart them")
  if (drainMs === undefined) return []
  return note(
    `the master ${name} is drained`,
    `when it is to take minions again: brine-run cluster.drain ${name} undo=True`,
  )
}
