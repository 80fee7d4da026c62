import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, optional } from '../../../shared/data/params/params.ts'
import { dict, flag, listOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Endpoint, Fields, Ipam } from '../engine/shapes.ts'
import { TRANSLATION_PARAMS } from './container.ts'
import {
  aliasParams,
  apiFields,
  every,
  form,
  itemsIn,
  joinedPairs,
  labels,
  mapping,
  requireAddresses,
  settings,
  withoutAliases,
  words,
} from './forms.ts'

export type NetworkSpec = Fields & { readonly IPAM: Ipam }

const POOL = {
  subnet: optional(text, 'The subnet, such as `10.0.20.0/24`.'),
  iprange: optional(text, 'The part of it from which containers get addresses.'),
  gateway: optional(text, "The gateway's address."),
  aux_addresses: optional(settings, 'Addresses, by name, that are kept out of use.'),
}
const POOL_ALIASES = { ip_range: 'iprange', aux_address: 'aux_addresses' }
const POOL_PARAMS = { ...POOL, ...aliasParams(POOL, POOL_ALIASES) }

const OPTIONS = {
  driver: optional(text, 'By default `bridge`.'),
  options: optional(settings, "The driver's options."),
  internal: optional(flag, 'Cuts the network off from the outside.'),
  labels: optional(labels, 'Its labels.'),
  enable_ipv6: optional(flag, 'Turns on IPv6.'),
  attachable: optional(flag, "Lets containers join a swarm's network."),
  scope: optional(text, '`local`, `global` or `swarm`.'),
  ingress: optional(flag, "Makes it a swarm's routing mesh."),
  check_duplicate: optional(flag, 'Has no effect: a name that is taken is always refused.'),
  ipam: optional(apiFields, "The API's whole `IPAM`, in place of the options below."),
  ipam_driver: optional(text, 'The address manager.'),
  ipam_opts: optional(settings, 'Its options.'),
  ipam_pools: optional(listOf(dict), 'Several pools, each with the four options below.'),
  ...POOL,
}
const ALIASES = { driver_opt: 'options', driver_opts: 'options', ipv6: 'enable_ipv6', ...POOL_ALIASES }

export const NETWORK_PARAMS = { ...TRANSLATION_PARAMS, ...OPTIONS, ...aliasParams(OPTIONS, ALIASES) }

export function networkSpec(given: Args<typeof NETWORK_PARAMS>): NetworkSpec {
  const args = withoutAliases(given, ALIASES)
  const { ignore_collisions, ipam_driver, ipam_opts } = args
  const listed = (args.ipam_pools ?? []).map((pool) =>
    withoutAliases(
      { ...bind({ name: 'an IPAM pool', params: POOL_PARAMS }, [], pool), ignore_collisions },
      POOL_ALIASES,
    ),
  )
  const pools = [args, ...listed].flatMap((pool) => poolOf(pool, args.validate_ip_addrs))
  if (args.ipam !== undefined && (pools.length > 0 || (ipam_driver ?? ipam_opts) !== undefined))
    throw new BrineError('invalid', "Cannot mix the 'ipam' argument with any of the IPAM config arguments")
  return {
    Driver: args.driver,
    Options: args.options,
    Internal: args.internal,
    Labels: args.labels,
    EnableIPv6: args.enable_ipv6,
    Attachable: args.attachable,
    Scope: args.scope,
    Ingress: args.ingress,
    IPAM: args.ipam ?? { Driver: ipam_driver ?? 'default', Options: ipam_opts, Config: pools },
  }
}

function poolOf({ subnet, iprange, gateway, aux_addresses }: Args<typeof POOL>, validate: boolean): Fields[] {
  if ((subnet ?? iprange ?? gateway ?? aux_addresses) === undefined) return []
  if (subnet === undefined) throw new BrineError('invalid', 'A subnet is required in each IPAM pool')
  if (validate) {
    const ranges = [subnet, iprange ?? []].flat()
    const bare = ranges.find((range) => !/\/\d{1,3}$/.test(range))
    if (bare !== undefined) throw new BrineError('invalid', `'${bare}' is not a valid subnet`)
    const addresses = [...ranges.map((range) => range.replace(/\/\d+$/, '')), ...Object.values(aux_addresses ?? {})]
    requireAddresses('the IPAM pool', [...addresses, gateway ?? []].flat())
  }
  return [{ Subnet: subnet, IPRange: iprange, Gateway: gateway, AuxiliaryAddresses: aux_addresses }]
}

/** How a container is attached to one network. */
export const ENDPOINT_PARAMS = {
  aliases: optional(words, "More names for the container, in this network's DNS."),
  links: optional(
    joinedPairs(':', (name) => name),
    'Other containers, each with the name that this one knows it by.',
  ),
  ipv4_address: optional(text, 'A fixed address.'),
  ipv6_address: optional(text, 'A fixed address.'),
  link_local_ips: optional(words, 'Link-local addresses.'),
  driver_opt: optional(settings, "Options for the network's driver."),
  mac_address: optional(text, 'A fixed hardware address.'),
}

export function endpointSpec(args: Args<typeof ENDPOINT_PARAMS>): Endpoint {
  const { ipv4_address: IPv4Address, ipv6_address: IPv6Address, link_local_ips: LinkLocalIPs } = args
  const isFixed = (IPv4Address ?? IPv6Address ?? LinkLocalIPs) !== undefined
  return {
    Aliases: args.aliases,
    Links: args.links,
    IPAMConfig: isFixed ? { IPv4Address, IPv6Address, LinkLocalIPs } : undefined,
    DriverOpts: args.driver_opt,
    MacAddress: args.mac_address,
  }
}

function attachmentsIn(item: Value): (readonly [string, Dict])[] | undefined {
  return every(item instanceof Dict ? [...item] : [[item, null] as const], ([name, options]) => {
    const given = mapping.read(options ?? [])
    return given && ([str(name), given] as const)
  })
}

export const attachments = form('a list of networks, each a name or a name with its options', (value) =>
  every(itemsIn(value), attachmentsIn)?.flat(),
)

export function endpointSpecs(networks: readonly (readonly [string, Dict])[]): Map<string, Endpoint> {
  return new Map(
    networks.map(([name, given]) => [
      name,
      endpointSpec(bind({ name: `the network '${name}'`, params: ENDPOINT_PARAMS }, [], given)),
    ]),
  )
}
