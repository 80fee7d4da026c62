import { pause } from '../../shared/base/async/wait.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { isEmpty } from './compare/values.ts'
import { DEFAULT_TIMEOUT_SECONDS, type EngineApi, route, splitOutput } from './engine/api.ts'
import {
  type Container,
  type Endpoint,
  type Fields,
  fieldsOf,
  isNetworkMode,
  nameOf,
  type RunState,
  runStateOf,
} from './engine/shapes.ts'
import type { NetworkWriter } from './network-writer.ts'
import type { ContainerSpec } from './options/container.ts'
import { type EngineReader, ifExists } from './reader.ts'

export interface NewContainer {
  readonly name?: string
  readonly image: string
  readonly spec: ContainerSpec
  readonly networks?: ReadonlyMap<string, Endpoint>
  /** Whether it leaves the network that the engine starts it in, unless that is among `networks`. */
  readonly onlyThoseNetworks?: boolean
  readonly timeoutSeconds?: number
}

export type Created = { readonly Id: string; readonly Name: string; readonly Warnings: readonly string[] | null }

export interface RunOptions {
  readonly bg: boolean
  readonly replace: boolean
  readonly force: boolean
}

const DEFAULT_STOP_SECONDS = 10
const REMOVAL_POLL_MS = 100

export class ContainerWriter {
  constructor(
    private readonly api: () => Promise<EngineApi>,
    private readonly read: EngineReader,
    private readonly networks: NetworkWriter,
  ) {}

  /** Leaves nothing behind if a network refuses the container. */
  async create(wanted: NewContainer): Promise<Created> {
    const { name, image, spec, networks = new Map<string, Endpoint>(), timeoutSeconds } = wanted
    const first = String(spec.HostConfig.NetworkMode)
    const body = {
      ...spec.Config,
      Image: image,
      HostConfig: spec.HostConfig,
      NetworkingConfig: networks.has(first) ? { EndpointsConfig: { [first]: networks.get(first) } } : undefined,
    }
    const request = { query: { name, platform: spec.platform }, body, timeoutSeconds }
    const { Id, Warnings } = await (await this.api()).json<Created>('POST', '/containers/create', request)
    try {
      const container = await this.read.container(Id)
      const joined = Object.keys(container.NetworkSettings.Networks ?? {})
      for (const [network, endpoint] of networks) {
        if (network === first || (joined.includes(network) && isEmpty(endpoint))) continue
        if (joined.includes(network)) await this.networks.disconnect(Id, network)
        await this.networks.connect(Id, network, endpoint)
      }
      for (const network of wanted.onlyThoseNetworks ? joined : [])
        if (!networks.has(network) && !isNetworkMode(network)) await this.networks.disconnect(Id, network)
      return { Id, Name: nameOf(container), Warnings }
    } catch (error) {
      await this.remove(Id, { force: true, volumes: true })
      throw error
    }
  }

  /** Runs a new container and, unless `bg`, waits for it to end. */
  async run(wanted: NewContainer, options: RunOptions): Promise<Fields> {
    const existing = wanted.name === undefined ? undefined : await this.read.containerNamed(wanted.name)
    const obstacle = existing && whyNotReplaced(existing, options)
    if (obstacle !== undefined) throw new BrineError('failed', obstacle)
    if (existing !== undefined) await this.remove(existing.Id, { force: true })

    // The engine would remove it before its output and status could be read.
    const removeAfter = !options.bg && wanted.spec.HostConfig.AutoRemove === true
    const HostConfig = { ...wanted.spec.HostConfig, ...(removeAfter && { AutoRemove: false }) }
    const created = await this.create({ ...wanted, spec: { ...wanted.spec, HostConfig } })
    const report = { ...created, Replaces: existing && [existing.Id] }
    try {
      await this.act(created.Id, 'start', wanted.timeoutSeconds)
      if (options.bg) return report
      const ExitCode = await this.wait(created.Id)
      const isLogged = fieldsOf(wanted.spec.HostConfig.LogConfig).Type !== 'none'
      return { ...report, ExitCode, Logs: isLogged ? await this.read.logs(created.Id) : '' }
    } finally {
      if (removeAfter) await this.remove(created.Id, { force: true, volumes: true })
    }
  }

  async act(id: string, action: 'start' | 'pause' | 'unpause', timeoutSeconds?: number): Promise<void> {
    await (await this.api()).bytes('POST', route`/containers/${id}/${action}`, { timeoutSeconds })
  }

  /** After `seconds`, or else the container's own `stop_timeout`, the engine kills it. */
  async stop(container: Container, seconds?: number, action: 'stop' | 'restart' = 'stop'): Promise<void> {
    const t = seconds ?? (Number(container.Config.StopTimeout) || DEFAULT_STOP_SECONDS)
    if (container.State.Paused) await this.act(container.Id, 'unpause')
    const request = { query: { t }, timeoutSeconds: t < 0 ? 0 : t + DEFAULT_TIMEOUT_SECONDS }
    await (await this.api()).bytes('POST', route`/containers/${container.Id}/${action}`, request)
  }

  async signal(id: string, signal: string): Promise<void> {
    await (await this.api()).bytes('POST', route`/containers/${id}/kill`, { query: { signal } })
  }

  async wait(id: string): Promise<number> {
    const api = await this.api()
    return (await api.json<{ StatusCode: number }>('POST', route`/containers/${id}/wait`, { timeoutSeconds: 0 }))
      .StatusCode
  }

  async rename(id: string, name: string): Promise<void> {
    await (await this.api()).bytes('POST', route`/containers/${id}/rename`, { query: { name } })
  }

  /** Gives a container the name that it had when it was inspected. */
  async restoreName(container: Container): Promise<void> {
    if ((await this.read.container(container.Id)).Name !== container.Name)
      await this.rename(container.Id, nameOf(container))
  }

  /** With `auto_remove`, a container's name is free only some time after it has stopped. */
  async awaitRemoval(id: string): Promise<void> {
    await this.remove(id, { force: true })
    const deadline = performance.now() + DEFAULT_TIMEOUT_SECONDS * 1000
    while ((await this.stateOf(id)) !== null && performance.now() < deadline) await pause(REMOVAL_POLL_MS)
  }

  /** One that has gone already, as `auto_remove` makes it, is no error. */
  async remove(id: string, { force = false, volumes = false } = {}): Promise<void> {
    const removing = (await this.api()).bytes('DELETE', route`/containers/${id}`, { query: { force, v: volumes } })
    await ifExists(removing).catch((error: unknown) => {
      if (!(error instanceof BrineError && error.message.includes('already in progress'))) throw error
    })
  }

  /** None if it has gone. */
  async stateOf(id: string): Promise<RunState | null> {
    const container = await ifExists(this.read.container(id))
    return container === undefined ? null : runStateOf(container)
  }

  async exec(name: string, Cmd: readonly string[]) {
    const api = await this.api()
    const body = { Cmd, AttachStdout: true, AttachStderr: true }
    const { Id } = await api.json<{ Id: string }>('POST', route`/containers/${name}/exec`, { body })
    const output = await api.bytes('POST', route`/exec/${Id}/start`, { body: { Detach: false }, timeoutSeconds: 0 })
    const { ExitCode } = await api.json<{ ExitCode: number }>('GET', route`/exec/${Id}/json`)
    const { stdout, stderr, both } = splitOutput(output)
    return { retcode: ExitCode, stdout: stdout.trimEnd(), stderr: stderr.trimEnd(), both: both.trimEnd() }
  }
}

export function whyNotReplaced(container: Container, { replace, force }: RunOptions): string | undefined {
  const name = nameOf(container)
  if (runStateOf(container) !== 'stopped' && !(replace && force))
    return `Container '${name}' exists and is running. Run with replace=True and force=True to remove it`
  return replace ? undefined : `Container '${name}' exists. Run with replace=True to remove it`
}
