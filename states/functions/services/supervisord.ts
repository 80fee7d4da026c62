import { word } from '../../../modules/api/argument-types.ts'
import {
  CONNECTION,
  type Connection,
  groupOf,
  type Processes,
  processName,
  supervisor,
} from '../../../modules/services/supervisord/backend.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { type Applied, blocked, change, converged, planWrite, whenReachable } from '../../api/plan.ts'
import { defineRepeatingState, defineState, type Host } from '../../api/state.ts'

const NAME = required(word, 'A process, or `group:` for all of a group.')
const UP = ['RUNNING', 'STARTING']
const POLL_MS = 250

function membersOf(name: string, all: Processes) {
  const prefix = name.endsWith(':') ? name : `${name}:`
  const members = [...all].filter(([process]) => process === name || process.startsWith(prefix))
  return members.map(([process, status]) => ({ process, ...status }))
}

const kindOf = (name: string) => (name.endsWith(':') ? 'group' : 'service')

export const running = defineRepeatingState({
  name: 'supervisord.running',
  summary: 'Keep a program running under supervisord, and restart it when a watched state changes.',
  params: {
    name: NAME,
    restart: optional(flag, 'True restarts it on every run, and False not even when a watched state changes.'),
    update: defaulted(flag, false, "First apply all changes to supervisord's configuration."),
    ...CONNECTION,
  },
  examples: ['worker: {supervisord.running: [{update: true}, {watch: [{file: /etc/worker.conf}]}]}'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const read = probe.read(supervisor)
      const name = processName(args.name)
      const members = membersOf(name, await read.status(args))
      const outdated = args.update || members.length === 0 ? await read.outdatedGroups(args) : []
      const isReplaced = outdated.includes(groupOf(name))
      if (members.length === 0 && !isReplaced)
        return blocked(`supervisord has no program ${name}`, new Map([[name, `Adding service: ${name}`]]))

      const steps: { said: string; command?: string[] }[] = []
      if (args.update && outdated.length > 0) steps.push({ said: 'Updating supervisor', command: ['update'] })
      else if (isReplaced) steps.push({ said: `Adding service: ${name}`, command: ['add', groupOf(name)] })
      const restarts = args.restart ?? probe.triggeredBy !== undefined
      const up = members.filter(({ state }) => UP.includes(state)).map(({ process }) => process)
      if (restarts && up.length > 0 && !isReplaced)
        steps.push({ said: `Restarting ${kindOf(name)}: ${name}`, command: ['restart', ...up] })
      if (members.length === 0) steps.push({ said: `Starting: ${name}` })
      else if (up.length < members.length) steps.push({ said: `Starting ${kindOf(name)}: ${name}` })
      if (steps.length === 0) return converged(`Not starting already running ${kindOf(name)}: ${name}`)

      const said = steps.map((step) => step.said).join(' ')
      return change({
        comment: `Service ${name} is set to change: ${said}`,
        changes: new Map([[name, said]]),
        async apply(host) {
          for (const { command } of steps) if (command) await host.write(supervisor).control(args, command)
          return (await bringUp(name, args, host)) ?? { comment: said }
        },
      })
    }),
})

/** Starts what is down, and waits for supervisord's verdict on what it started by itself. Gives a failure, if any. */
async function bringUp(name: string, connection: Connection, host: Host): Promise<Applied | undefined> {
  const { read, write } = host.context.use(supervisor)
  const look = async () => membersOf(name, await read.status(connection))
  let members = await look()
  if (members.length === 0) return { failed: true, comment: `supervisord has no program ${name}` }
  const down = members.filter(({ state }) => !UP.includes(state)).map(({ process }) => process)
  if (down.length > 0) await write.control(connection, ['start', ...down])
  while (members.some(({ state }) => state !== 'RUNNING')) {
    members = await look()
    if (!members.some(({ state }) => state === 'STARTING')) break
    await pause(POLL_MS)
  }
  const failed = members.find(({ state }) => state === 'BACKOFF' || state === 'FATAL')
  return failed && { failed: true, comment: `${failed.process} did not start: ${failed.reason}` }
}

export const dead = defineState({
  name: 'supervisord.dead',
  summary: 'Keep a program under supervisord stopped.',
  params: { name: NAME, ...CONNECTION },
  plan: (args, probe) =>
    whenReachable(async () => {
      const name = processName(args.name)
      const members = membersOf(name, await probe.read(supervisor).status(args))
      if (members.length === 0) return converged(`Service ${name} doesn't exist`)
      // One that is backing off will be started again.
      const alive = members.filter(({ state }) => [...UP, 'BACKOFF'].includes(state)).map(({ process }) => process)
      if (alive.length === 0) return converged(`Service ${name} is not running`)
      const done = `Stopping service: ${name}`
      return planWrite(
        { comment: `Service ${name} is set to be stopped`, done, changes: new Map([[name, done]]) },
        (host) => host.write(supervisor).control(args, ['stop', ...alive]),
      )
    }),
})
