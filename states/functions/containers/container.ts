import { containerEngine } from '../../../modules/containers/backend.ts'
import { whyNotReplaced } from '../../../modules/containers/container-writer.ts'
import { type Container, type Fields, runStateOf } from '../../../modules/containers/engine/shapes.ts'
import { containerSpec, UNSUPPORTED_CONTAINER_OPTIONS } from '../../../modules/containers/options/container.ts'
import { words } from '../../../modules/containers/options/forms.ts'
import { endpointSpecs } from '../../../modules/containers/options/network.ts'
import { RUN_PARAMS } from '../../../modules/containers/options/run.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, planWrite, refused, whenReachable } from '../../api/plan.ts'
import { defineRepeatingState, defineState } from '../../api/state.ts'
import {
  IMAGE,
  missingNetworks,
  NAME,
  NOT_YET_KNOWN,
  planRunning,
  planSignal,
  RUNNING_PARAMS,
  SHUTDOWN_TIMEOUT,
} from './running.ts'

export const running = defineState({
  name: 'docker_container.running',
  summary: 'Keeps a container running, and replaces it when its image or options change.',
  params: RUNNING_PARAMS,
  unsupported: UNSUPPORTED_CONTAINER_OPTIONS,
  plan: (args, probe) => whenReachable(() => planRunning(args, probe)),
  react: (args, probe) =>
    whenReachable(() =>
      args.watch_action === 'force' ? planRunning({ ...args, force: true }, probe) : planSignal(args, probe),
    ),
})

export const run = defineRepeatingState({
  name: 'docker_container.run',
  summary: 'Runs a new container each time, as `cmd.run` does a command.',
  params: {
    name: NAME,
    image: IMAGE,
    failhard: defaulted(flag, true, 'A status other than zero fails the state.'),
    ...RUN_PARAMS,
  },
  unsupported: [...UNSUPPORTED_CONTAINER_OPTIONS, 'watch_action', 'start', 'shutdown_timeout', 'follow'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name, image, bg, client_timeout: timeoutSeconds } = args
      const [spec, networks] = [containerSpec(args), endpointSpecs(args.networks ?? [])]
      const read = probe.read(containerEngine)
      const existing = await read.containerNamed(name)
      const changes = { Id: NOT_YET_KNOWN, Name: name, Replaces: existing && [existing.Id] }
      const obstacle = (existing && whyNotReplaced(existing, args)) ?? (await missingNetworks(networks, read))
      if (obstacle !== undefined) return blocked(obstacle, changes)
      return change({
        comment: `Container would be run${bg ? ' in the background' : ''}`,
        changes,
        async apply(host) {
          const { images, containers } = host.write(containerEngine)
          await images.pullIfMissing(image, timeoutSeconds, spec.platform)
          const ran = await containers.run({ name, image, spec, networks, timeoutSeconds }, args)
          if (bg) return { comment: 'Container was run in the background', changes: ran }
          const comment = `Container ran and exited with a return code of ${ran.ExitCode}`
          return { comment, changes: ran, failed: args.failhard && ran.ExitCode !== 0 }
        },
      })
    }),
})

export const stopped = defineRepeatingState({
  name: 'docker_container.stopped',
  summary: 'Stops containers.',
  params: {
    name: NAME,
    containers: optional(words, 'Several containers, in place of `name`.'),
    shutdown_timeout: SHUTDOWN_TIMEOUT,
    unpause: defaulted(flag, false, 'Stops one that is paused too.'),
    error_on_absent: defaulted(flag, true, 'Fails if one does not exist.'),
  },
  plan: (args, probe) =>
    whenReachable(async () => {
      const names = args.containers ?? [args.name]
      const found = new Map<string, Container | undefined>()
      for (const name of names) found.set(name, await probe.read(containerEngine).containerNamed(name))
      const absent = names.filter((name) => found.get(name) === undefined)
      const paused = names.filter((name) => found.get(name)?.State.Paused)
      if (args.error_on_absent && absent.length > 0)
        return blocked(`The following container(s) are absent: ${absent.join(', ')}`)
      if (!args.unpause && paused.length > 0)
        return refused(`The following container(s) are paused: ${paused.join(', ')}`)

      const active = [...found].flatMap(([name, container]) =>
        container && runStateOf(container) !== 'stopped' ? [{ name, container }] : [],
      )
      const subject = names.length === 1 ? `Container '${names[0]}' is` : 'All specified containers are'
      if (active.length === 0) return converged(`${subject} ${absent.length > 0 ? 'absent or ' : ''}not running`)
      const list = active.map(({ name }) => name).join(', ')
      const changeOf = (container: Container): Fields => ({
        result: true,
        state: { old: runStateOf(container), new: 'stopped' },
      })
      return planWrite(
        {
          comment: `The following container(s) will be stopped: ${list}`,
          done: `The following container(s) were stopped: ${list}`,
          changes: new Map(active.map(({ name, container }) => [name, changeOf(container)])),
        },
        async (host) => {
          for (const { container } of active)
            await host.write(containerEngine).containers.stop(container, args.shutdown_timeout)
        },
      )
    }),
})

export const absent = defineState({
  name: 'docker_container.absent',
  summary: 'Removes a container. Its volumes stay.',
  params: { name: NAME, force: defaulted(flag, false, 'Kills it if it is running. Otherwise that is an error.') },
  plan: ({ name, force }, probe) =>
    whenReachable(async () => {
      const container = await probe.read(containerEngine).containerNamed(name)
      if (container === undefined) return converged(`Container '${name}' does not exist`)
      const changes = { removed: [container.Id] }
      const isActive = runStateOf(container) !== 'stopped'
      if (isActive && !force) return blocked('Container is running, set force to True to forcibly remove it', changes)
      const done = `${isActive ? 'Forcibly' : 'Successfully'} removed container '${name}'`
      return planWrite({ comment: `Container '${name}' will be removed`, done, changes }, (host) =>
        host.write(containerEngine).containers.remove(container.Id, { force }),
      )
    }),
})
