import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { counted } from '../../../shared/base/text/words.ts'
import { membersUp, type Role } from '../members/member.ts'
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

/** One member or server of a picture. */
export interface Part {
  readonly kind: (typeof KINDS)[number] | 'primary' | 'record'
  readonly name: string
  /** Whether anyone can tell that it is running. */
  readonly alive: boolean
}

export interface Verdict {
  readonly safe: boolean
  readonly reason: string
  /** What to do, in order: how to go about the change if it is safe, and how to make it safe if not. */
  readonly steps: readonly string[]
}

const safe = (reason: string, ...steps: string[]): Verdict => ({ safe: true, reason, steps })
const unsafe = (reason: string, ...steps: string[]): Verdict => ({ safe: false, reason, steps })

function partsOf(picture: ClusterStatus): (Part & { readonly aliases: readonly string[] })[] {
  const server = (kind: Part['kind'], { address, aliases, fault, inStep }: RedisNode) => ({
    kind,
    name: address,
    aliases,
    alive: fault === undefined || inStep || memoriesOf(picture, address).some(({ down }) => !down),
  })
  return [
    ...picture.members.map(({ role, name, state, listening }) => {
      const alive = picture.current ? state === 'up' : listening !== false
      return { kind: role, name, aliases: [name], alive }
    }),
    ...picture.unreadable.map((name) => ({ kind: 'record' as const, name, aliases: [name], alive: false })),
    ...picture.nodes.map((node) => server(node.address === picture.primary ? 'primary' : 'replica', node)),
    ...picture.sentinels.map((sentinel) => server('sentinel', sentinel)),
  ]
}

/** A name that is not known is an error, so that a slip of the finger is never called safe. */
export function findPart(picture: ClusterStatus, text: string): Part {
  const parts = partsOf(picture)
  const part = parts.find(({ aliases }) => aliases.includes(text))
  if (part !== undefined) return { kind: part.kind, name: part.name, alive: part.alive }
  if (!picture.current) throw new BrineError('unavailable', `'${text}' is not known here, and ${storeTrouble(picture)}`)
  const names = parts.map(({ name }) => name)
  throw new BrineError(
    'not_found',
    `'${text}' is not in the cluster, which has ${names.join(', ')}.${didYouMean(text, names)} ` +
      `To ask about a new one: brine-run cluster.check add=${KINDS.join('|')}`,
  )
}

export function judgeTakingDown(picture: ClusterStatus, parts: readonly Part[]): Verdict {
  const running = parts.filter(({ alive }) => alive)
  if (running.length === 0) return safe('it is down already')
  const lost: Lost = new Set(running.map(({ name }) => name))
  const has = (...kinds: Part['kind'][]): boolean => running.some(({ kind }) => kinds.includes(kind))
  if (!picture.current) return unsafe('the store is down, and whatever still runs may be needed', ...repairs(picture))
  if (has('master') && tolerance(picture, lost).masters < 0)
    return unsafe('no master would be left', ...orElse(repairs(picture), 'start another master first'))
  if (has('sentinel') && !hasQuorum(picture, lost)) {
    const { up, known, needed } = votes(picture, lost)
    const reason = `the Sentinels would have no quorum: ${up} of ${known} up, ${needed} needed`
    return unsafe(reason, ...orElse(repairs(picture), 'add a Sentinel first: brine-run cluster.check add=sentinel'))
  }
  if (has('primary', 'replica') && !canWrite(picture, lost)) return whyWritesWouldStop(picture, lost)
  const afterwards = `while it is down, the cluster can take ${moreFailures(failuresTolerated(tolerance(picture, lost)))}`
  return safe(afterwards, ...running.flatMap((part) => preparations(picture, part)))
}

function whyWritesWouldStop(picture: ClusterStatus, lost: Lost): Verdict {
  const losesPrimary = lost.has(picture.primary ?? '')
  if (losesPrimary && picture.sentinels.length === 0)
    return unsafe('without Sentinels nothing replaces the primary', 'plan for an outage: jobs wait until it is back')
  if (losesPrimary && !hasQuorum(picture, lost))
    return unsafe('the Sentinels have no quorum to replace the primary', ...repairs(picture))
  const left = replicasInStep(picture, lost).length - Number(losesPrimary)
  const reason =
    left >= 0 && left < picture.minReplicas
      ? `writes would stop: each needs ${counted(picture.minReplicas, 'replica')}, and ${left} would be left`
      : 'writes would stop: no replica could take over as the primary'
  return unsafe(reason, ...orElse(repairs(picture), 'add a replica first: brine-run cluster.check add=replica'))
}

function preparations(picture: ClusterStatus, { kind, name }: Part): string[] {
  if (kind === 'primary') return ['to shorten the pause, first send one Sentinel: SENTINEL FAILOVER <name>']
  const master = picture.members.find((member) => member.name === name && member.role === 'master')
  if (!master?.minions) return []
  const waits = master.drainMs !== undefined
  return [
    `${waits ? 'wait for' : 'first move'} its ${counted(master.minions, 'minion')}: brine-run cluster.drain ${name} wait=True`,
  ]
}

export function judgeAdding(picture: ClusterStatus, kind: (typeof KINDS)[number]): Verdict {
  if (kind === 'master' || kind === 'worker') return judgeAddingMember(picture, kind)
  const address = livePrimary(picture)?.address
  if (address === undefined) return unsafe('there is no primary for it to join', ...repairs(picture))
  const primary = asRedisWords(address)
  if (kind === 'replica') return safe('a replica has no vote', `start an empty Redis with 'replicaof ${primary}'`)
  if (picture.sentinels.length === 0)
    return unsafe("this cluster finds Redis by 'redis_url'", "start three Sentinels, then set 'redis_sentinels'")
  const { known, needed } = votes(picture)
  if (!hasQuorum(picture)) return unsafe('the Sentinels have no quorum', ...repairs(picture))
  const dead = rememberedDead(picture).filter(({ kind }) => kind === 'sentinel')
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
    `start it with 'sentinel monitor <name> ${primary} ${viewsOf(picture)[0]?.quorum}', and no other until cluster.status lists it`,
    "add it to 'redis_sentinels' on every master and worker",
  )
}

function judgeAddingMember(picture: ClusterStatus, role: Role): Verdict {
  if (!picture.current) return unsafe(`a ${role} cannot start while the store is down`, ...repairs(picture))
  return safe(
    `a ${role} has no vote`,
    `give it the cluster options and the trees of a master, and start brine-${role}`,
    ...(role === 'master' ? ["add it to the minions' 'master' option"] : []),
  )
}

export function judgeRemoving(picture: ClusterStatus, parts: readonly Part[]): Verdict {
  if (!picture.current) return unsafe('the store is down', ...repairs(picture))
  const running = parts.find(({ alive }) => alive)
  if (running !== undefined) {
    const stopping = judgeTakingDown(picture, parts)
    if (!stopping.safe)
      return unsafe(`${running.name} is running, and without it ${stopping.reason}`, ...stopping.steps)
    return unsafe(`${running.name} is running, and would come back`, ...stopping.steps, 'stop it', 'then remove it')
  }
  if (parts.some((part) => part.kind === 'replica' && !needsReset(picture, part)))
    return unsafe('no Sentinel remembers that replica', 'wait: the primary drops it by itself after its repl-timeout')
  const masters = picture.members.filter(({ role }) => role === 'master')
  if (masters.length > 0 && masters.every(({ name }) => parts.some((part) => part.name === name)))
    return unsafe('no master would be left', 'start another master', 'then remove this one')
  return (parts.some((part) => needsReset(picture, part)) && whyNoReset(picture)) || safe('it is down')
}

/** Whether removing it means making the Sentinels forget it. */
export function needsReset(picture: ClusterStatus, { name }: Part): boolean {
  return memoriesOf(picture, name).length > 0
}

/** A reset makes a Sentinel forget all of these, whichever was named. */
export function rememberedDead(picture: ClusterStatus): Part[] {
  return partsOf(picture).filter((part) => !part.alive && needsReset(picture, part))
}

/** A Sentinel that is reset counts only those that it can hear. In a minority, that would make it a second majority. */
function whyNoReset(picture: ClusterStatus): Verdict | undefined {
  const views = viewsOf(picture)
  if (!hasQuorum(picture)) {
    const reason = 'the Sentinels have no quorum, and the missing ones may be electing a primary of their own'
    return unsafe(reason, ...repairs(picture))
  }
  if (views.some(({ primary, failingOver }) => failingOver || primary !== picture.primary))
    return unsafe('a failover is under way', 'wait until cluster.status shows that it is over')
  const hidden = [...picture.sentinels, ...picture.nodes].find(({ address, fault }) =>
    memoriesOf(picture, address).some(({ down }) => down === (fault === undefined)),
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

export function judgeDraining(picture: ClusterStatus, { kind, name }: Part): Verdict {
  if (kind !== 'master') throw new BrineError('invalid', `only a master has minions to move, and ${name} is a ${kind}`)
  if (!picture.current) return unsafe('the store is down', ...repairs(picture))
  const others = servingMasters(picture.members, new Set([name]))
  if (others.length > 0) return safe(`its minions can go to ${others.map((other) => other.name).join(', ')}`)
  const drained = membersUp(picture.members, 'master').find((other) => other.name !== name)
  const step = drained ? `first: brine-run cluster.drain ${drained.name} undo=True` : 'start another master first'
  return unsafe('it is the last master that takes minions', step)
}

export function storeTrouble(picture: ClusterStatus): string {
  const [worst] = findingsOf(picture)
  return `the store is down: ${worst?.problem}. Next: ${worst?.next}`
}

/** What has failed already is mended before anything else is changed. */
function repairs(picture: ClusterStatus): string[] {
  return findingsOf(picture)
    .filter(({ severity }) => severity !== 'note')
    .map(({ problem, next }) => `${problem}; ${next}`)
}

function orElse(steps: readonly string[], fallback: string): readonly string[] {
  return steps.length > 0 ? steps : [fallback]
}
