import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { counted } from '../../../shared/base/text/words.ts'
import { type MemberRole, membersUp } from '../members/member.ts'
import { asRedisWords } from '../redis/settings.ts'
import { type ClusterStatus, livePrimary, memoriesOf, type RedisNode, viewsOf } from '../status/cluster-status.ts'
import { findingsOf } from '../status/findings.ts'
import {
  canWrite,
  failuresTolerated,
  hasQuorum,
  type Lost,
  replicasInStep,
  servingMasters,
  tolerance,
  votes,
} from '../status/quorum.ts'
import { moreFailures } from '../status/show.ts'

export const KINDS = ['master', 'worker', 'replica', 'sentinel'] as const

/** One member or server of the cluster. */
export interface Component {
  readonly kind: (typeof KINDS)[number] | 'primary' | 'record'
  readonly name: string
  /** Whether anyone can tell that it is running. */
  readonly alive: boolean
}

export interface Assessment {
  readonly safe: boolean
  readonly reason: string
  /** What to do, in order: how to go about the change if it is safe, and how to make it safe if not. */
  readonly steps: readonly string[]
}

const safe = (reason: string, ...steps: string[]): Assessment => ({ safe: true, reason, steps })
const unsafe = (reason: string, ...steps: string[]): Assessment => ({ safe: false, reason, steps })

function componentsOf(cluster: ClusterStatus): (Component & { readonly aliases: readonly string[] })[] {
  const server = (kind: Component['kind'], { address, aliases, fault, inStep }: RedisNode) => ({
    kind,
    name: address,
    aliases,
    alive: fault === undefined || inStep || memoriesOf(cluster, address).some(({ down }) => !down),
  })
  return [
    ...cluster.members.map(({ role, name, state, listening }) => {
      const alive = cluster.current ? state === 'up' : listening !== false
      return { kind: role, name, aliases: [name], alive }
    }),
    ...cluster.unreadable.map((name) => ({ kind: 'record' as const, name, aliases: [name], alive: false })),
    ...cluster.nodes.map((node) => server(node.address === cluster.primary ? 'primary' : 'replica', node)),
    ...cluster.sentinels.map((sentinel) => server('sentinel', sentinel)),
  ]
}

/** A name that is not known is an error, so that a typing mistake is never called safe. */
export function findComponent(cluster: ClusterStatus, text: string): Component {
  const components = componentsOf(cluster)
  const component = components.find(({ aliases }) => aliases.includes(text))
  if (component !== undefined) return { kind: component.kind, name: component.name, alive: component.alive }
  if (!cluster.current) throw new BrineError('unavailable', `'${text}' is not known here, and ${storeTrouble(cluster)}`)
  const names = components.map(({ name }) => name)
  throw new BrineError(
    'not_found',
    `'${text}' is not in the cluster, which has ${names.join(', ')}.${didYouMean(text, names)} ` +
      `To ask about a new one: brine-run cluster.check add=${KINDS.join('|')}`,
  )
}

export function judgeTakingDown(cluster: ClusterStatus, components: readonly Component[]): Assessment {
  const running = components.filter(({ alive }) => alive)
  if (running.length === 0) return safe('it is down already')
  const lost: Lost = new Set(running.map(({ name }) => name))
  const has = (...kinds: Component['kind'][]): boolean => running.some(({ kind }) => kinds.includes(kind))
  if (!cluster.current) return unsafe('the store is down, and whatever still runs may be needed', ...repairs(cluster))
  if (has('master') && tolerance(cluster, lost).masters < 0)
    return unsafe('no master would be left', ...orElse(repairs(cluster), 'start another master first'))
  if (has('sentinel') && !hasQuorum(cluster, lost)) {
    const { up, known, needed } = votes(cluster, lost)
    const reason = `the Sentinels would have no quorum: ${up} of ${known} up, ${needed} needed`
    return unsafe(reason, ...orElse(repairs(cluster), 'add a Sentinel first: brine-run cluster.check add=sentinel'))
  }
  if (has('primary', 'replica') && !canWrite(cluster, lost)) return whyWritesWouldStop(cluster, lost)
  const afterwards = `while it is down, the cluster can take ${moreFailures(failuresTolerated(tolerance(cluster, lost)))}`
  return safe(afterwards, ...running.flatMap((component) => preparations(cluster, component)))
}

function whyWritesWouldStop(cluster: ClusterStatus, lost: Lost): Assessment {
  const losesPrimary = lost.has(cluster.primary ?? '')
  if (losesPrimary && cluster.sentinels.length === 0)
    return unsafe('without Sentinels nothing replaces the primary', 'plan for an outage: jobs wait until it is back')
  if (losesPrimary && !hasQuorum(cluster, lost))
    return unsafe('the Sentinels have no quorum to replace the primary', ...repairs(cluster))
  const left = replicasInStep(cluster, lost).length - Number(losesPrimary)
  const reason =
    left >= 0 && left < cluster.minReplicas
      ? `writes would stop: each needs ${counted(cluster.minReplicas, 'replica')}, and ${left} would be left`
      : 'writes would stop: no replica could take over as the primary'
  return unsafe(reason, ...orElse(repairs(cluster), 'add a replica first: brine-run cluster.check add=replica'))
}

function preparations(cluster: ClusterStatus, { kind, name }: Component): string[] {
  if (kind === 'primary') return ['to shorten the pause, first send one Sentinel: SENTINEL FAILOVER <name>']
  const master = cluster.members.find((member) => member.name === name && member.role === 'master')
  if (!master?.minions) return []
  const waits = master.drainMs !== undefined
  return [
    `${waits ? 'wait for' : 'first move'} its ${counted(master.minions, 'minion')}: brine-run cluster.drain ${name} wait=True`,
  ]
}

export function judgeAdding(cluster: ClusterStatus, kind: (typeof KINDS)[number]): Assessment {
  if (kind === 'master' || kind === 'worker') return judgeAddingMember(cluster, kind)
  const address = livePrimary(cluster)?.address
  if (address === undefined) return unsafe('there is no primary for it to join', ...repairs(cluster))
  const primary = asRedisWords(address)
  if (kind === 'replica') return safe('a replica has no vote', `start an empty Redis with 'replicaof ${primary}'`)
  if (cluster.sentinels.length === 0)
    return unsafe("this cluster finds Redis by 'redis_url'", "start three Sentinels, then set 'redis_sentinels'")
  const { known, needed } = votes(cluster)
  if (!hasQuorum(cluster)) return unsafe('the Sentinels have no quorum', ...repairs(cluster))
  const dead = rememberedDead(cluster).filter(({ kind }) => kind === 'sentinel')
  if (dead.length > 0) {
    const names = dead.map(({ name }) => name).join(',')
    return unsafe(
      `the Sentinels still count ${names}, so a new one would raise the majority as if there were ${known + 1}`,
      `remove first: brine-run cluster.remove ${names}`,
      'then add the new Sentinel',
    )
  }
  return safe(
    `all ${known} Sentinels are up, and ${needed} are needed`,
    `start it with 'sentinel monitor <name> ${primary} ${viewsOf(cluster)[0]?.quorum}', and no other until cluster.status lists it`,
    "add it to 'redis_sentinels' on every master and worker",
  )
}

function judgeAddingMember(cluster: ClusterStatus, role: MemberRole): Assessment {
  if (!cluster.current) return unsafe(`a ${role} cannot start while the store is down`, ...repairs(cluster))
  return safe(
    `a ${role} has no vote`,
    `give it the cluster options and the trees of a master, and start brine-${role}`,
    ...(role === 'master' ? ["add it to the minions' 'master' option"] : []),
  )
}

export function judgeRemoving(cluster: ClusterStatus, components: readonly Component[]): Assessment {
  if (!cluster.current) return unsafe('the store is down', ...repairs(cluster))
  const running = components.find(({ alive }) => alive)
  if (running !== undefined) {
    const stopping = judgeTakingDown(cluster, components)
    if (!stopping.safe)
      return unsafe(`${running.name} is running, and without it ${stopping.reason}`, ...stopping.steps)
    return unsafe(`${running.name} is running, and would come back`, ...stopping.steps, 'stop it', 'then remove it')
  }
  if (components.some((component) => component.kind === 'replica' && !needsReset(cluster, component)))
    return unsafe('no Sentinel remembers that replica', 'wait: the primary drops it by itself after its repl-timeout')
  const masters = cluster.members.filter(({ role }) => role === 'master')
  if (masters.length > 0 && masters.every(({ name }) => components.some((component) => component.name === name)))
    return unsafe('no master would be left', 'start another master', 'then remove this one')
  const resets = components.some((component) => needsReset(cluster, component))
  const refusal = resets ? whyNoReset(cluster) : undefined
  return refusal ?? safe('it is down')
}

/** Whether removing it means making the Sentinels forget it. */
export function needsReset(cluster: ClusterStatus, { name }: Component): boolean {
  return memoriesOf(cluster, name).length > 0
}

/** A reset makes a Sentinel forget all of these, whichever was named. */
export function rememberedDead(cluster: ClusterStatus): Component[] {
  return componentsOf(cluster).filter((component) => !component.alive && needsReset(cluster, component))
}

/** A Sentinel that is reset counts only those that it can hear. In a minority, that would make it a second majority. */
function whyNoReset(cluster: ClusterStatus): Assessment | undefined {
  const views = viewsOf(cluster)
  if (!hasQuorum(cluster)) {
    const reason = 'the Sentinels have no quorum, and the missing ones may be electing a primary of their own'
    return unsafe(reason, ...repairs(cluster))
  }
  if (views.some(({ primary, failingOver }) => failingOver || primary !== cluster.primary))
    return unsafe('a failover is under way', 'wait until cluster.status shows that it is over')
  const hidden = [...cluster.sentinels, ...cluster.nodes].find(({ address, fault }) =>
    memoriesOf(cluster, address).some(({ down }) => down === (fault === undefined)),
  )
  if (hidden !== undefined) {
    const reason = `${hidden.address} can be reached from some places and not from others`
    return unsafe(reason, 'wait a moment; if it lasts, mend the network first')
  }
  if (views.length > 1 && views.some(({ quorum }) => quorum < 2)) {
    const reason = 'with a quorum of 1, a Sentinel that has just been reset can start a failover alone'
    return unsafe(reason, 'send each Sentinel: SENTINEL SET <name> quorum 2')
  }
  return undefined
}

export function judgeDraining(cluster: ClusterStatus, { kind, name }: Component): Assessment {
  if (kind !== 'master') throw new BrineError('invalid', `only a master has minions to move, and ${name} is a ${kind}`)
  if (!cluster.current) return unsafe('the store is down', ...repairs(cluster))
  const others = servingMasters(cluster.members, new Set([name]))
  if (others.length > 0) return safe(`its minions can go to ${others.map((other) => other.name).join(', ')}`)
  const drained = membersUp(cluster.members, 'master').find((other) => other.name !== name)
  const step = drained ? `first: brine-run cluster.drain ${drained.name} undo=True` : 'start another master first'
  return unsafe('it is the last master that takes minions', step)
}

export function storeTrouble(cluster: ClusterStatus): string {
  const [worst] = findingsOf(cluster)
  return `the store is down: ${worst?.problem}. Next: ${worst?.next}`
}

/** What has failed already is repaired before anything else is changed. */
function repairs(cluster: ClusterStatus): string[] {
  return findingsOf(cluster)
    .filter(({ severity }) => severity !== 'note')
    .map(({ problem, next }) => `${problem}; ${next}`)
}

function orElse(steps: readonly string[], fallback: string): readonly string[] {
  return steps.length > 0 ? steps : [fallback]
}
