import { resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { joinLines } from '../../../shared/base/text/lines.ts'
import { oneLine } from '../../../shared/base/text/terminal.ts'
import { counted } from '../../../shared/base/text/words.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import {
  type Assessment,
  type Component,
  findComponent,
  judgeAdding,
  judgeDraining,
  judgeRemoving,
  judgeTakingDown,
  KINDS,
  storeTrouble,
} from '../../cluster/changes/safety.ts'
import { requireCluster } from '../../cluster/redis/settings.ts'
import type { ClusterStatus } from '../../cluster/status/cluster-status.ts'
import { statusOf, statusText } from '../../cluster/status/show.ts'
import { defineRunner, type RunnerContext } from '../runner.ts'

/** Beyond the drain itself, for the last minions to sign in elsewhere and for the master to report it. */
const DRAIN_MARGIN_MS = 30_000

const NODES = 'Names and addresses as `cluster.status` gives them, with commas between.'

/** Only these runners load the Redis client. */
async function inspect(runner: string, { config: { options } }: RunnerContext) {
  const settings = requireCluster(options, runner)
  const { survey } = await import('../../cluster/status/survey.ts')
  const cluster = await survey(settings, options)
  async function openChanges() {
    const { Changes } = await import('../../cluster/changes/changes.ts')
    return new Changes(settings, options, cluster)
  }
  return { cluster, openChanges }
}

function findComponents(cluster: ClusterStatus, nodes: readonly string[]): Component[] {
  const names = nodes.flatMap((entry) => entry.split(',')).map((name) => name.trim())
  if (names.length === 0) throw new BrineError('invalid', 'name at least one node')
  const components = names.map((name) => findComponent(cluster, name))
  return [...new Map(components.map((component) => [component.name, component])).values()]
}

function stepsText(headline: string, steps: readonly string[]): string {
  return joinLines([headline, ...steps.map((step, index) => `  ${index + 1}. ${step}`)].map(oneLine))
}

function refuseUnlessSafe(change: string, { safe, reason, steps }: Assessment, { current }: ClusterStatus): void {
  if (safe) return
  const message = stepsText(`refused to ${change}: ${reason}. Nothing was changed.`, steps).trimEnd()
  throw new BrineError(current ? 'failed' : 'unavailable', message)
}

const namesOf = (components: readonly Component[]): string => components.map(({ name }) => name).join(', ')

export const status = defineRunner({
  name: 'cluster.status',
  summary:
    "Show a cluster's masters, workers, Redis nodes and Sentinels, what has failed, and how many more failures it can " +
    'take. It needs no master and no store. The exit status is 0 if healthy, 1 if degraded and 69 if down.',
  params: {},
  async run(_args, context) {
    const result = statusOf((await inspect('cluster.status', context)).cluster)
    context.preferText(statusText(result))
    if (result.state !== 'healthy') context.fail(result.state === 'down' ? Exit.unavailable : Exit.failed)
    return result
  },
})

export const check = defineRunner({
  name: 'cluster.check',
  summary: 'Say whether it is safe to take nodes down, or to add one, and how. The exit status is 0 only if it is.',
  params: {
    node: optional(oneOrMore(text), `What is to go down together. ${NODES}`),
    add: optional(oneOf(...KINDS), 'The kind of node that is to be added.'),
  },
  async run({ node, add }, context) {
    if ((node === undefined) === (add === undefined))
      throw new BrineError('invalid', `either name a node to take down, or give add=${KINDS.join('|')}`)
    const { cluster } = await inspect('cluster.check', context)
    const components = add === undefined ? findComponents(cluster, node ?? []) : []
    const assessment = add === undefined ? judgeTakingDown(cluster, components) : judgeAdding(cluster, add)
    const change = add === undefined ? `take down ${namesOf(components)}` : `add a ${add}`
    context.preferText(
      stepsText(`${assessment.safe ? 'Safe' : 'NOT SAFE'} to ${change}: ${assessment.reason}.`, assessment.steps),
    )
    if (!assessment.safe) context.fail()
    return { change, ...assessment }
  },
})

export const remove = defineRunner({
  name: 'cluster.remove',
  summary:
    'Take dead masters, workers, Redis replicas or Sentinels out of a cluster. It refuses one that is running, and any ' +
    'change that would lose the quorum or the last master.',
  params: { node: required(oneOrMore(text), `What is gone for good. ${NODES}`) },
  async run({ node }, context) {
    const { cluster, openChanges } = await inspect('cluster.remove', context)
    const components = findComponents(cluster, node)
    refuseUnlessSafe(`remove ${namesOf(components)}`, judgeRemoving(cluster, components), cluster)
    const changes = await openChanges()
    const removed = await changes.remove(components, (message) => context.log.warning(message))
    const steps = removed.flatMap(({ kind, name }) => AFTER_REMOVAL[kind]?.(name) ?? [])
    context.preferText(stepsText(`Removed ${namesOf(removed)}. A replacement can now be added.`, steps))
    return { removed: removed.map(({ kind, name }) => ({ kind, name })), steps }
  },
})

const AFTER_REMOVAL: Partial<Record<Component['kind'], (name: string) => string>> = {
  master: (name) => `take ${name} out of the minions' 'master' option`,
  sentinel: (name) => `take ${name} out of 'redis_sentinels' on every master and worker`,
  replica: (name) => `start ${name} again only with 'replicaof' the present primary: no Sentinel will see to that now`,
}

export const drain = defineRunner({
  name: 'cluster.drain',
  summary: "Move a master's minions to the others, gradually. It takes none, even after a restart, until `undo=True`.",
  params: {
    node: required(text, "The master's name, as `cluster.status` gives it."),
    seconds: defaulted(zeroOrMore, 60, 'The time to spread the moves over.'),
    wait: defaulted(flag, false, 'Return once it has no minions. The exit status is 3 if some have stayed.'),
    undo: defaulted(flag, false, 'Let it take minions again. Those that moved stay where they are.'),
  },
  async run({ node, seconds, wait, undo }, context) {
    const { cluster, openChanges } = await inspect('cluster.drain', context)
    const component = findComponent(cluster, node)
    const { name } = component
    const assessment = judgeDraining(cluster, component)
    let minions = cluster.members.find((member) => member.name === name && member.state === 'up')?.minions ?? 0
    if (undo) {
      if (!cluster.current) throw new BrineError('unavailable', storeTrouble(cluster))
      const changes = await openChanges()
      await changes.undrain(name)
      context.preferText(`${name} takes minions again.\n`)
      return { master: name, drained: false, minions }
    }
    refuseUnlessSafe(`drain ${name}`, assessment, cluster)
    const overMs = Math.round(seconds * 1000)
    const changes = await openChanges()
    await changes.drain(name, overMs)
    if (wait) minions = await changes.minionsLeft(name, overMs + DRAIN_MARGIN_MS)
    if (wait && minions > 0) context.fail(Exit.incomplete)
    let headline = `${name} is sending its ${counted(minions, 'minion')} away over ${seconds} s: ${assessment.reason}.`
    if (wait && minions === 0) headline = `${name} has no minions, and can be stopped.`
    else if (wait)
      headline = `${name} still has ${counted(minions, 'minion')}. A minion stays until another master in its 'master' option takes it.`
    context.preferText(`${headline}\nTo undo: brine-run cluster.drain ${name} undo=True\n`)
    return { master: name, drained: true, minions }
  },
})

export const recover = defineRunner({
  name: 'cluster.recover',
  summary:
    'Build a new store, in the empty Redis that the options name, from a backup or a surviving replica. It cancels and lists what had not started. Minions that then meet it refuse the old cluster.',
  params: {
    backup: optional(text, 'A file from `store.backup`.'),
    replica: optional(text, 'A surviving Redis node, as `HOST:PORT`, or as a URL if its login is another.'),
    replace: defaulted(flag, false, 'Destroy the cluster that the new Redis holds, if any.'),
  },
  async run({ backup, replica, replace }, { config, log }) {
    const recovery = { paths: config.paths, settings: requireCluster(config.options, 'cluster.recover'), replace, log }
    const { recoverFromBackup, recoverFromSurvivor } = await import('../../cluster/recovery/recover.ts')
    if (backup !== undefined && replica === undefined) return recoverFromBackup(recovery, resolve(backup))
    if (replica !== undefined && backup === undefined) return recoverFromSurvivor(recovery, replica)
    throw new BrineError(
      'invalid',
      'cluster.recover takes one source: replica=HOST:PORT if a Redis node has survived, and else backup=FILE',
    )
  },
})
