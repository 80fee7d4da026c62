import { randomUUID } from 'node:crypto'
import { containerEngine, type EngineWriter } from '../../../modules/containers/backend.ts'
import {
  type ContainerDifferences,
  containerDifferences,
  isImprovement,
  withOptionsLabel,
} from '../../../modules/containers/compare/container.ts'
import { wasGiven } from '../../../modules/containers/compare/given-options.ts'
import { endpointDifferences } from '../../../modules/containers/compare/network.ts'
import { type Differences, nonEmpty } from '../../../modules/containers/compare/values.ts'
import {
  type Container,
  type Endpoint,
  type Fields,
  type Image,
  nameOf,
  runStateOf,
} from '../../../modules/containers/engine/shapes.ts'
import { CONTAINER_PARAMS, type ContainerSpec, containerSpec } from '../../../modules/containers/options/container.ts'
import { attachments, endpointSpecs } from '../../../modules/containers/options/network.ts'
import type { EngineReader } from '../../../modules/containers/reader.ts'
import { describeError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, nonEmptyText } from '../../../shared/data/params/types.ts'
import { type Applied, blocked, change, converged, type Plan, planWrite, refused } from '../../api/plan.ts'
import type { Probe } from '../../api/state.ts'

export const NAME = required(nonEmptyText, "The container's name.")
export const IMAGE = required(nonEmptyText, 'Its image, which is pulled if it is missing.')
export const SHUTDOWN_TIMEOUT = optional(
  integer,
  'Seconds before a container that does not stop is killed. By default its `stop_timeout`, or 10.',
)

export const RUNNING_PARAMS = {
  name: NAME,
  image: IMAGE,
  force: defaulted(flag, false, 'Replaces it on every run.'),
  watch_action: defaulted(
    nonEmptyText,
    'force',
    'What `watch` does: `force` replaces it, and a signal such as `SIGHUP` is sent to it.',
  ),
  start: defaulted(flag, true, 'False leaves it stopped if it exists, and lets a new one end.'),
  shutdown_timeout: SHUTDOWN_TIMEOUT,
  networks: optional(attachments, 'All the networks that it is in, each with its `aliases`, `ipv4_address` and so on.'),
  ...CONTAINER_PARAMS,
}
type RunningArgs = Args<typeof RUNNING_PARAMS>

/** Stands in a dry run's changes for an id that does not exist yet. */
export const NOT_YET_KNOWN = '(not yet known)'
const NETWORKS_GIVEN = 'Networks'

interface Wanted {
  readonly args: RunningArgs
  readonly spec: ContainerSpec
  /** Undefined leaves the container's networks as they are. */
  readonly networks: ReadonlyMap<string, Endpoint> | undefined
}

interface Findings {
  readonly current: Container | undefined
  /** Undefined until it has been pulled. */
  readonly image: Image | undefined
  readonly differences: ContainerDifferences
  readonly networks: Record<string, Differences>
  /** Whether a new container is needed whatever the `differences`. */
  readonly needsNew: boolean
}

export async function planRunning(args: RunningArgs, probe: Probe): Promise<Plan> {
  const networks = args.networks && endpointSpecs(args.networks)
  const wanted = { args, networks, spec: withOptionsLabel(containerSpec(args), networks ? [NETWORKS_GIVEN] : []) }
  const read = probe.read(containerEngine)
  const found = await examine(wanted, read)
  const { current } = found
  const changes = changesOf(wanted, found)
  const obstacle = await missingNetworks(networks, read)
  if (obstacle !== undefined) return blocked(obstacle, changes)
  if (!isToBeReplaced(found) && current?.State.Paused && args.start)
    return refused(`Container '${args.name}' is paused`)
  if (Object.keys(changes).length === 0) return converged(isConfigured(args.name))
  const verb = isToBeReplaced(found)
    ? current
      ? 'replaced'
      : 'created'
    : 'state' in changes
      ? 'started'
      : 'reconnected'
  return change({
    comment: `Container '${args.name}' would be ${verb}`,
    changes,
    async apply(host) {
      const write = host.write(containerEngine)
      const pulled = await write.images.pullIfMissing(args.image, args.client_timeout, args.platform)
      return converge(wanted, pulled ? await examine(wanted, read) : found, { read, write, pulled })
    },
  })
}

export async function planSignal({ name, watch_action: signal }: RunningArgs, probe: Probe): Promise<Plan> {
  const container = await probe.read(containerEngine).containerNamed(name)
  if (!container?.State.Running) return converged(`Container '${name}' is not running, so it is sent no signal`)
  const report = { comment: `Signal ${signal} would be sent to container`, done: `Sent signal ${signal} to container` }
  return planWrite({ ...report, changes: { signal } }, (host) =>
    host.write(containerEngine).containers.signal(container.Id, signal),
  )
}

export async function missingNetworks(networks: Wanted['networks'], read: EngineReader): Promise<string | undefined> {
  const missing: string[] = []
  for (const name of networks?.keys() ?? []) if ((await read.networkNamed(name)) === undefined) missing.push(name)
  return missing.length === 0 ? undefined : `The following networks are not present: ${missing.sort().join(', ')}`
}

async function examine({ args, spec, networks }: Wanted, read: EngineReader, name = args.name): Promise<Findings> {
  const [current, image] = await Promise.all([read.containerNamed(name), read.imageNamed(args.image)])
  const isPodman = await read.isPodman()
  const hasImage = current !== undefined && image !== undefined && current.Image === image.Id
  const lostNetworks = current !== undefined && networks === undefined && wasGiven(current.Config, NETWORKS_GIVEN)
  return {
    current,
    image,
    differences: hasImage ? containerDifferences(current, await withSharedIds(spec, read), image, isPodman) : {},
    networks: networks === undefined ? {} : endpointDifferences(current, networks, isPodman),
    needsNew: !hasImage || args.force || lostNetworks,
  }
}

/** The engine keeps the id of a container whose namespace is shared, so replacing that one outdates this one too. */
async function withSharedIds(spec: ContainerSpec, read: EngineReader): Promise<ContainerSpec> {
  const HostConfig = { ...spec.HostConfig }
  for (const field of ['NetworkMode', 'IpcMode', 'PidMode']) {
    const name = /^container:(.+)/.exec(String(HostConfig[field]))?.[1]
    const owner = name === undefined ? undefined : await read.containerNamed(name)
    if (owner !== undefined) HostConfig[field] = `container:${owner.Id}`
  }
  return { ...spec, HostConfig }
}

function isToBeReplaced({ needsNew, differences }: Findings): boolean {
  return needsNew || Object.keys(differences).length > 0
}

/** What a run would report, but for the ids that do not exist yet. */
function changesOf({ args }: Wanted, found: Findings): Fields {
  const { current, image } = found
  const isNew = isToBeReplaced(found)
  const old = current === undefined ? null : runStateOf(current)
  const idle = isNew ? 'stopped' : old
  const state = args.start || current === undefined ? 'running' : idle
  const hasNewImage = image === undefined || (current !== undefined && current.Image !== image.Id)
  return {
    ...nonEmpty({ container: nonEmpty({ ...found.differences, Networks: found.networks }) }),
    ...(isNew && { container_id: { removed: current && [current.Id], added: NOT_YET_KNOWN } }),
    ...(hasNewImage && { image: { old: current?.Image ?? null, new: image?.Id ?? NOT_YET_KNOWN } }),
    ...(args.force && current !== undefined && { forced_update: true }),
    ...(state !== old && { state: { old, new: state } }),
  }
}

interface Work {
  readonly read: EngineReader
  readonly write: EngineWriter
  /** What pulling the image reported, if it was missing. */
  readonly pulled: Fields | undefined
}

async function converge(wanted: Wanted, found: Findings, work: Work): Promise<Applied> {
  const { args } = wanted
  const { current } = found
  const { write, read } = work
  if (current !== undefined && !isToBeReplaced(found)) return adjust(wanted, found, current, work)
  // It is made beside the old one, which a request that the engine refuses then leaves running.
  const { Id } = await write.containers.create({
    ...wanted,
    name: current === undefined ? args.name : besideName(current, 'new'),
    image: args.image,
    onlyThoseNetworks: wanted.networks !== undefined,
    timeoutSeconds: args.client_timeout,
  })
  const fresh = found.needsNew ? undefined : await examine(wanted, read, Id)
  if (current !== undefined && fresh !== undefined && !isImprovement(found.differences, fresh.differences)) {
    await write.containers.remove(Id, { volumes: true })
    return adjust(wanted, { ...found, differences: {} }, current, work)
  }
  const failure =
    current === undefined ? await attempt(() => start(Id, args, write)) : await replace(current, Id, args, write)
  if (failure !== undefined && (await write.containers.stateOf(Id)) === null)
    return { failed: true, comment: failure, changes: { image: work.pulled } }
  const comments = [
    `${current === undefined ? 'Created' : 'Replaced'} container '${args.name}'`,
    ...(current !== undefined && current.Image !== found.image?.Id ? ['Container has a new image'] : []),
  ]
  const changes = { ...changesOf(wanted, found), container_id: { removed: current && [current.Id], added: Id } }
  return report({ id: Id, comments, changes, failure }, args, current, work)
}

/** Keeps the container, and changes only its networks and whether it runs. */
async function adjust(wanted: Wanted, found: Findings, current: Container, work: Work): Promise<Applied> {
  const { args } = wanted
  const { write } = work
  const comments = [isConfigured(args.name)]
  for (const network of Object.keys(found.networks)) {
    const [wasIn, endpoint] = [current.NetworkSettings.Networks?.[network], wanted.networks?.get(network)]
    if (wasIn) await write.networks.disconnect(current.Id, network)
    if (endpoint) await write.networks.connect(current.Id, network, endpoint)
    const verb = wasIn ? (endpoint ? 'Reconnected to' : 'Disconnected from') : 'Connected to'
    comments.push(`${verb} network '${network}'`)
  }
  const mustStart = args.start && !current.State.Running
  const failure = mustStart ? await attempt(() => start(current.Id, args, write)) : undefined
  return report({ id: current.Id, comments, changes: changesOf(wanted, found), failure }, args, current, work)
}

/** Gives why it failed, if it did. The old container is then put back, unless it removed itself on stopping. */
async function replace(
  old: Container,
  id: string,
  args: RunningArgs,
  write: EngineWriter,
): Promise<string | undefined> {
  const { containers } = write
  const name = nameOf(old)
  const failure = await attempt(async () => {
    if (old.State.Running) await containers.stop(old, args.shutdown_timeout)
    if (old.HostConfig.AutoRemove && old.State.Running) await containers.awaitRemoval(old.Id)
    else await containers.rename(old.Id, besideName(old, 'old'))
    await containers.rename(id, name)
    if (args.start) await start(id, args, write)
  })
  const left = await containers.stateOf(old.Id)
  if (failure === undefined || left === null) {
    await containers.remove(old.Id)
    return failure
  }
  await containers.remove(id, { force: true, volumes: true })
  const undoing = await attempt(async () => {
    await containers.restoreName(old)
    if (old.State.Running && left === 'stopped') await start(old.Id, args, write)
  })
  const outcome =
    undoing === undefined ? 'The old container was put back' : `The old one could not be put back: ${undoing}`
  return `Failed to replace container '${name}': ${failure}. ${outcome}`
}

interface Done {
  readonly id: string
  readonly comments: readonly string[]
  readonly changes: Fields
  readonly failure: string | undefined
}

async function report(done: Done, args: RunningArgs, before: Container | undefined, work: Work): Promise<Applied> {
  const [old, now] = [before === undefined ? null : runStateOf(before), await work.write.containers.stateOf(done.id)]
  const failure = done.failure ?? (args.start && now !== 'running' ? 'Container is not running' : undefined)
  const moved = old !== null && old !== now ? `State changed from '${old}' to '${now}'` : undefined
  return {
    failed: failure !== undefined,
    comment: [...done.comments, moved, failure].filter(Boolean).join('. '),
    changes: {
      ...done.changes,
      image: done.changes.image ?? work.pulled,
      state: old === now ? undefined : { old, new: now },
    },
  }
}

function start(id: string, args: RunningArgs, write: EngineWriter): Promise<void> {
  return write.containers.act(id, 'start', args.client_timeout)
}

/** Gives what went wrong, if anything did. */
async function attempt(work: () => Promise<void>): Promise<string | undefined> {
  try {
    await work()
    return undefined
  } catch (error) {
    if (isExpected(error)) return describeError(error)
    throw error
  }
}

function besideName(container: Container, role: string): string {
  return `${nameOf(container)}-${role}-${randomUUID().slice(0, 8)}`
}

function isConfigured(name: string): string {
  return `Container '${name}' is already configured as specified`
}
