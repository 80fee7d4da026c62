import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { fnmatch, hasGlob } from '../../../shared/data/python/glob.ts'
import { differencesBetween } from '../compare/container.ts'
import { type Container, type RunState, runStateOf } from '../engine/shapes.ts'
import { CONTAINER_PARAMS, containerSpec, UNSUPPORTED_CONTAINER_OPTIONS } from '../options/container.ts'
import { words } from '../options/forms.ts'
import { endpointSpecs } from '../options/network.ts'
import { RUN_PARAMS } from '../options/run.ts'
import { type EngineReader, ifExists } from '../reader.ts'
import { CONTAINER, creationTimes, type Engine, FILTERS, IMAGE, reading, writing } from './define.ts'

const name = CONTAINER
const all = defaulted(flag, false, 'Those that are not running too.')
const timeout = optional(integer, "Seconds before it is killed. By default the container's `stop_timeout`, or 10.")

async function namesOf(read: EngineReader, all: boolean): Promise<string[]> {
  return (await read.containers(all))
    .flatMap(({ Names }) => Names ?? [])
    .map((each) => each.replace(/^\//, ''))
    .sort()
}

export const listContainers = reading('list_containers', "Gives the containers' names.", { all }, (args, read) =>
  namesOf(read, args.all),
)

export const ps = reading(
  'ps',
  'Describes the containers, by id.',
  {
    filters: FILTERS,
    all,
    verbose: defaulted(flag, false, 'Adds all that the engine knows of each, under `Info`.'),
    host: defaulted(flag, false, "Adds the host's interfaces, under `host`."),
  },
  async (args, read, context) => {
    const described = (await read.containers(args.all, args.filters)).map(async ({ Id, Created, ...rest }) => {
      const Info = args.verbose ? await ifExists(read.container(Id)) : undefined
      return [Id, { ...rest, ...creationTimes(Created), Info }] as const
    })
    const host = args.host ? { interfaces: await context.call('network.interfaces') } : undefined
    return { ...Object.fromEntries(await Promise.all(described)), host }
  },
)

export const exists = reading('exists', 'Tells whether there is such a container.', { name }, async (args, read) =>
  Boolean(await read.containerNamed(args.name)),
)

export const inspectContainer = reading(
  'inspect_container',
  'Gives all that the engine knows of a container.',
  { name },
  (args, read) => read.container(args.name),
)

export const state = reading('state', 'Gives `running`, `paused` or `stopped`.', { name }, async (args, read) =>
  runStateOf(await read.container(args.name)),
)

export const pid = reading(
  'pid',
  "Gives the host's id for a container's first process.",
  { name },
  async (args, read) => (await read.container(args.name)).State.Pid,
)

export const port = reading(
  'port',
  "Gives a container's published ports. For a glob, gives those of each container that it matches.",
  { name, private_port: optional(text, 'Only this port of the container, such as `80` or `53/udp`.') },
  async ({ name, private_port: wanted }, read) => {
    async function portsOf(container: string) {
      const ports = Object.entries((await read.container(container)).NetworkSettings.Ports ?? {})
      return Object.fromEntries(
        ports.filter(([each]) => wanted === undefined || [each, each.split('/')[0]].includes(wanted)),
      )
    }
    if (!hasGlob(name)) return portsOf(name)
    const names = (await namesOf(read, true)).filter((each) => fnmatch(each, name))
    return Object.fromEntries(await Promise.all(names.map(async (each) => [each, await portsOf(each)])))
  },
)

export const logs = reading(
  'logs',
  'Gives what a container has written.',
  {
    name,
    stdout: defaulted(flag, true, 'Its standard output.'),
    stderr: defaulted(flag, true, 'Its standard error.'),
    timestamps: defaulted(flag, false, 'Puts the time before each line.'),
    tail: defaulted(text, 'all', 'Only this many lines, from the end.'),
    since: optional(integer, 'From this Unix time.'),
    until: optional(integer, 'Up to this Unix time.'),
  },
  ({ name, ...query }, read) => read.logs(name, query),
)

export const compareContainers = reading(
  'compare_containers',
  "Gives what differs between two containers' `Config` and `HostConfig`.",
  { first: name, second: name, ignore: defaulted(words, [], 'Fields to leave out.') },
  async ({ first, second, ignore }, read) =>
    differencesBetween(await read.container(first), await read.container(second), ignore),
)

const NEW_CONTAINER = { image: IMAGE, name: optional(nonEmptyText, 'Its name. By default the engine makes one up.') }

export const create = {
  ...writing(
    'create',
    'Creates a container, and pulls its image if that is missing.',
    { ...NEW_CONTAINER, start: defaulted(flag, false, 'Starts it too.'), ...CONTAINER_PARAMS },
    async (args, { images, containers }) => {
      const { name, image, client_timeout: timeoutSeconds } = args
      const spec = containerSpec(args)
      await images.pullIfMissing(image, timeoutSeconds, spec.platform)
      const created = await containers.create({ name, image, spec, timeoutSeconds })
      if (args.start) await containers.act(created.Id, 'start', timeoutSeconds)
      return { ...created, Started: args.start || undefined }
    },
  ),
  unsupported: UNSUPPORTED_CONTAINER_OPTIONS,
}

export const runContainer = {
  ...writing(
    'run_container',
    'Runs a new container, and gives its `Logs` and `ExitCode`.',
    { ...NEW_CONTAINER, ...RUN_PARAMS },
    async (args, { images, containers }) => {
      const { name, image, client_timeout: timeoutSeconds } = args
      const [spec, networks] = [containerSpec(args), endpointSpecs(args.networks ?? [])]
      await images.pullIfMissing(image, timeoutSeconds, spec.platform)
      return containers.run({ name, image, spec, networks, timeoutSeconds }, args)
    },
  ),
  unsupported: UNSUPPORTED_CONTAINER_OPTIONS,
}

export const rm = writing(
  'rm',
  'Removes a container, and gives a list with its id.',
  {
    name,
    force: defaulted(flag, false, 'Kills it if it is running.'),
    volumes: defaulted(flag, false, 'Removes its anonymous volumes too.'),
    stop: defaulted(flag, false, 'Stops it if it is running.'),
    timeout,
  },
  async (args, { read, containers }) => {
    const container = await read.container(args.name)
    if (container.State.Running && !args.force) {
      if (!args.stop) throw new BrineError('failed', `Container '${args.name}' is running, use force=True or stop=True`)
      await containers.stop(container, args.timeout)
    }
    await containers.remove(container.Id, args)
    return [container.Id]
  },
)

export const rename = writing(
  'rename',
  'Renames a container.',
  { name, new_name: required(nonEmptyText, 'Its new name.') },
  (args, { containers }) => containers.rename(args.name, args.new_name).then(() => true),
)

export const signal = writing(
  'signal',
  'Sends a container a signal.',
  { name, signal: required(nonEmptyText, 'Such as `SIGHUP` or 1.') },
  (args, { containers }) => containers.signal(args.name, args.signal).then(() => true),
)

interface Transition {
  readonly to: RunState
  /** The states in which there is nothing to do, or it cannot be done. */
  readonly notFrom: readonly RunState[]
  act(container: Container): Promise<unknown>
}

async function changeState(name: string, { read, containers }: Engine, { to, notFrom, act }: Transition) {
  const container = await read.container(name)
  const old = runStateOf(container)
  if (notFrom.includes(old)) {
    const comment = `Container '${name}' ${old === to ? 'already' : 'is'} ${old}`
    return { result: false, state: { old, new: old }, comment }
  }
  await act(container)
  const now = await containers.stateOf(container.Id)
  return { result: (now ?? 'stopped') === to, state: { old, new: now } }
}

export const start = writing('start', 'Starts a container.', { name }, (args, engine) =>
  changeState(args.name, engine, {
    to: 'running',
    notFrom: ['running', 'paused'],
    act: ({ Id }) => engine.containers.act(Id, 'start'),
  }),
)

export const stop = writing(
  'stop',
  'Stops a container.',
  { name, timeout, unpause: defaulted(flag, false, 'Stops it even if it is paused.') },
  (args, engine) =>
    changeState(args.name, engine, {
      to: 'stopped',
      notFrom: args.unpause ? ['stopped'] : ['stopped', 'paused'],
      act: (container) => engine.containers.stop(container, args.timeout),
    }),
)

export const restart = writing(
  'restart',
  'Stops a container and starts it again.',
  { name, timeout },
  async (args, engine) => {
    const act = (container: Container) => engine.containers.stop(container, args.timeout, 'restart')
    const outcome = await changeState(args.name, engine, { to: 'running', notFrom: [], act })
    return { ...outcome, restarted: outcome.result || undefined }
  },
)

export const kill = writing('kill', 'Kills a container.', { name }, (args, engine) =>
  changeState(args.name, engine, {
    to: 'stopped',
    notFrom: ['stopped'],
    act: ({ Id }) => engine.containers.signal(Id, 'SIGKILL'),
  }),
)

export const pause = writing('pause', "Freezes a container's processes.", { name }, (args, engine) =>
  changeState(args.name, engine, {
    to: 'paused',
    notFrom: ['paused', 'stopped'],
    act: ({ Id }) => engine.containers.act(Id, 'pause'),
  }),
)

export const unpause = writing('unpause', 'Lets a paused container go on.', { name }, (args, engine) =>
  changeState(args.name, engine, {
    to: 'running',
    notFrom: ['running', 'stopped'],
    act: ({ Id }) => engine.containers.act(Id, 'unpause'),
  }),
)

export const wait = writing(
  'wait',
  'Waits for a container to end, and gives its `exit_status`.',
  {
    name,
    ignore_already_stopped: defaulted(flag, false, 'One that has ended already, or is missing, counts as success.'),
    fail_on_exit_status: defaulted(flag, false, 'The `result` is False unless the status is zero.'),
  },
  async (args, { read, containers }) => {
    const container = await read.containerNamed(args.name)
    if (container === undefined)
      return { result: args.ignore_already_stopped, comment: `Container '${args.name}' absent` }
    const old = runStateOf(container)
    const exit_status = await containers.wait(container.Id)
    return {
      result: (old !== 'stopped' || args.ignore_already_stopped) && (exit_status === 0 || !args.fail_on_exit_status),
      state: { old, new: await containers.stateOf(container.Id) },
      exit_status,
      comment: old === 'stopped' ? `Container '${args.name}' already stopped` : undefined,
    }
  },
)
