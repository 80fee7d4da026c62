import ipaddr from 'ipaddr.js'
import {
  type Container,
  type Endpoint,
  type Fields,
  fieldsOf,
  isNetworkMode,
  type Json,
  type Network,
  shortId,
} from '../engine/shapes.ts'
import type { NetworkSpec } from '../options/network.ts'
import { noteGiven, ownLabels, wasGiven } from './given-options.ts'
import {
  type Difference,
  type Differences,
  difference,
  entriesOf,
  isEmpty,
  isSame,
  nonEmpty,
  unordered,
} from './values.ts'

const SWARM_FIELDS = ['Attachable', 'Ingress']

/** What a container asked of a network, without what the engine added. */
export function requestedEndpoint(container: Container, network: string): Endpoint | undefined {
  const endpoint = container.NetworkSettings.Networks?.[network]
  if (endpoint === undefined) return undefined
  const Aliases = endpoint.Aliases?.filter((alias) => alias !== shortId(container.Id))
  return { Aliases, Links: endpoint.Links, IPAMConfig: endpoint.IPAMConfig, DriverOpts: endpoint.DriverOpts }
}

/** By network. A container should be in the `wanted` ones and no others. */
export function endpointDifferences(
  container: Container | undefined,
  wanted: ReadonlyMap<string, Endpoint>,
  isPodman: boolean,
): Record<string, Differences> {
  const joined = container?.NetworkSettings.Networks ?? {}
  function within(network: string): Differences {
    const [has, wants] = [container && requestedEndpoint(container, network), wanted.get(network)]
    const found: Differences = {}
    if (has === undefined || wants === undefined) found.IPConfiguration = difference(addressing(has), addressing(wants))
    // Some engines add the host name as an alias.
    const aliases = has?.Aliases?.filter(
      (name) => name !== container?.Config.Hostname || wants?.Aliases?.includes(name),
    )
    if (!isSame(unordered(aliases ?? []), unordered(wants?.Aliases ?? [])))
      found.Aliases = difference(aliases, wants?.Aliases)
    if (!isSame(unordered(has?.Links ?? []), unordered(wants?.Links ?? [])))
      found.Links = difference(has?.Links, wants?.Links)
    const fixed = isPodman ? addressesAskedFor(joined[network], wants) : has?.IPAMConfig
    if (!isSame(fixed, wants?.IPAMConfig)) found.IPAMConfig = difference(fixed, wants?.IPAMConfig)
    return found
  }
  const networks = new Set([...Object.keys(joined), ...wanted.keys()].filter((name) => !isNetworkMode(name)))
  return nonEmpty(Object.fromEntries([...networks].sort().map((network) => [network, within(network)])))
}

function addressing(endpoint: Endpoint | undefined): string {
  if (endpoint === undefined) return 'not connected'
  return isEmpty(endpoint.IPAMConfig) ? 'automatic' : 'static'
}

/** Podman does not say which addresses are fixed, only which a running container has. */
function addressesAskedFor(endpoint: Endpoint | undefined, wanted: Endpoint | undefined): Fields | undefined {
  if (endpoint === undefined || !wanted?.IPAMConfig) return undefined
  const { IPv4Address, IPv6Address } = wanted.IPAMConfig
  return {
    ...wanted.IPAMConfig,
    IPv4Address: IPv4Address && (endpoint.IPAddress || IPv4Address),
    IPv6Address: IPv6Address && (endpoint.GlobalIPv6Address || IPv6Address),
  }
}

/** The spec to create a network with. */
export function withNetworkLabel(spec: NetworkSpec): NetworkSpec {
  const options = Object.entries(fieldsOf(spec.Options)).flatMap(([key, value]) => [key, setting(key, value)])
  const ranges = (spec.IPAM.Config ?? []).flatMap(({ IPRange }) => (IPRange ? [setting('IPRange', IPRange)] : []))
  return noteGiven(spec, [...options, ...ranges])
}

function setting(name: string, value: Json | undefined): string {
  return `${name}=${String(value).replaceAll(',', '%2C')}`
}

/** Podman reports no address ranges, and some options under other names. The label says what it was given. */
function completedFromLabel(network: Network, spec: NetworkSpec): Network {
  const options = Object.entries(fieldsOf(spec.Options)).filter(([key, value]) =>
    wasGiven(network, setting(key, value)),
  )
  const Config = network.IPAM.Config?.map((pool) => {
    const { IPRange } = spec.IPAM.Config?.find(({ Subnet }) => canonical(Subnet) === canonical(pool.Subnet)) ?? {}
    return wasGiven(network, setting('IPRange', IPRange)) ? { IPRange, ...pool } : pool
  })
  return {
    ...network,
    Options: { ...Object.fromEntries(options), ...fieldsOf(network.Options) },
    IPAM: { ...network.IPAM, Config },
  }
}

export function networkDifferences(
  reported: Network,
  spec: NetworkSpec,
  isPodman: boolean,
): Record<string, Difference | Differences> {
  const network = isPodman ? completedFromLabel(reported, spec) : reported
  const found: Differences = {}
  const wanted: Fields = { ...spec, Driver: spec.Driver ?? 'bridge', Scope: spec.Scope ?? network.Scope }
  for (const field of ['Driver', 'Scope', 'Internal', 'EnableIPv6', ...(isPodman ? [] : SWARM_FIELDS)])
    if (!isSame(network[field], wanted[field])) found[field] = difference(network[field], wanted[field] ?? false)
  const [labels, wantedLabels] = [ownLabels(network.Labels), ownLabels(spec.Labels)]
  if (!isSame(entriesOf(labels), entriesOf(wantedLabels))) found.Labels = difference(labels, wantedLabels)

  const [options, wantedOptions] = [fieldsOf(network.Options), fieldsOf(spec.Options)]
  const changed = Object.keys({ ...options, ...wantedOptions }).filter(
    (key) => options[key] !== wantedOptions[key] && (key in wantedOptions || wasGiven(network, key)),
  )
  const Options = Object.fromEntries(changed.map((key) => [key, difference(options[key], wantedOptions[key])]))
  return { ...found, ...nonEmpty({ Options, IPAM: ipamDifferences(network, spec) }) }
}

function ipamDifferences({ IPAM: has }: Network, { IPAM: wants }: NetworkSpec): Differences {
  const found: Differences = {}
  if ((has.Driver || 'default') !== (wants.Driver || 'default')) found.Driver = difference(has.Driver, wants.Driver)
  // Podman names its own address manager here.
  const options = { ...has.Options, driver: wants.Options?.driver && has.Options?.driver }
  if (!isSame(options, wants.Options)) found.Options = difference(has.Options, wants.Options)

  const [pools, wantedPools] = [has.Config ?? [], wants.Config ?? []]
  // The engine picks a pool for a kind of address that was given none, and a gateway for a pool that was given none.
  const isPicked = (pool: Fields): boolean =>
    isEmpty(pool.IPRange) &&
    isEmpty(pool.AuxiliaryAddresses) &&
    !wantedPools.some((each) => isIpv6(each) === isIpv6(pool))
  const gatewayOf = (pool: Fields): Json | undefined => {
    const asked = wantedPools.find(({ Subnet }) => canonical(Subnet) === canonical(pool.Subnet))
    return asked?.Gateway ? canonical(pool.Gateway) : undefined
  }
  const forms = (list: readonly Fields[]): string[] =>
    unordered(
      list.map((pool) => ({
        ...pool,
        Subnet: canonical(pool.Subnet),
        IPRange: canonical(pool.IPRange),
        Gateway: gatewayOf(pool),
      })),
    )
  if (!isSame(forms(pools.filter((pool) => !isPicked(pool))), forms(wantedPools)))
    found.Config = difference(pools, wantedPools)
  return found
}

function isIpv6({ Subnet }: Fields): boolean {
  return String(Subnet).includes(':')
}

/** An IPv6 address can be written in many ways. */
function canonical(written: Json | undefined): string {
  const [address = '', ...length] = String(written ?? '').split('/')
  return [ipaddr.isValid(address) ? ipaddr.parse(address).toString() : address, ...length].join('/')
}
