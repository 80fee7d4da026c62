// The parts of the Docker Engine API's documents that Brine reads.

export type Json = null | boolean | number | string | readonly Json[] | Fields
export type Fields = { readonly [key: string]: Json | undefined }

export type Endpoint = {
  readonly Aliases?: readonly string[] | null
  readonly Links?: readonly string[] | null
  readonly IPAMConfig?: Fields | null
  readonly DriverOpts?: Fields | null
  readonly MacAddress?: string
  readonly IPAddress?: string
  readonly GlobalIPv6Address?: string
}

export type Container = {
  readonly Id: string
  /** With a slash first. */
  readonly Name: string
  /** The image's id. */
  readonly Image: string
  readonly State: { readonly Running: boolean; readonly Paused: boolean; readonly Pid: number }
  readonly Config: Fields
  readonly HostConfig: Fields
  readonly NetworkSettings: {
    readonly Networks?: Readonly<Record<string, Endpoint>> | null
    readonly Ports?: Fields | null
  }
}

export type ListedContainer = {
  readonly Id: string
  readonly Names: readonly string[] | null
  readonly Created: number
}

export type Image = {
  readonly Id: string
  readonly RepoTags: readonly string[] | null
  readonly Size: number
  readonly Config?: Fields | null
}

export type ListedImage = Omit<Image, 'Config'> & { readonly Created: number }

export type Ipam = {
  readonly Driver?: string
  readonly Options?: Fields | null
  readonly Config?: readonly Fields[] | null
}

export type Network = Fields & {
  readonly Id: string
  readonly Name: string
  readonly IPAM: Ipam
  readonly Containers?: Readonly<Record<string, { readonly Name: string }>> | null
}

export type Volume = { readonly Name: string; readonly Driver: string }

/** One line of what a pull, push, load or build reports. */
export type ProgressMessage = {
  readonly id?: string
  readonly status?: string
  readonly stream?: string
  readonly error?: string
  readonly aux?: { readonly ID?: string }
}

export type RunState = 'running' | 'paused' | 'stopped'

export function runStateOf({ State }: Container): RunState {
  if (State.Paused) return 'paused'
  return State.Running ? 'running' : 'stopped'
}

export function nameOf(container: Container): string {
  return container.Name.replace(/^\//, '')
}

export function shortId(id: string): string {
  return id.replace(/^sha256:/, '').slice(0, 12)
}

export function isList(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value)
}

/** The engine writes an empty list or dict as null, or leaves it out. */
export function itemsOf(value: Json | undefined): readonly Json[] {
  return isList(value) ? value : []
}

export function fieldsOf(value: Json | undefined): Fields {
  return typeof value === 'object' && value !== null && !isList(value) ? value : {}
}

/** The engine lists these among a container's networks, but none can be joined or left. */
export function isNetworkMode(name: string): boolean {
  return name === 'host' || name === 'none'
}
