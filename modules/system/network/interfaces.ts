import { hostname } from 'node:os'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import {
  compareAddresses,
  firstAddress,
  formatAddress,
  formatNetwork,
  type IpVersion,
  inSubnet,
  isLoopback,
  isPrivate,
  type Network,
  netmask,
  requireAddress,
  requireNetwork,
  sortAddresses,
} from '../../../shared/system/network/address.ts'
import { commaSeparated } from '../../api/argument-types.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { describeInterfaces, type InterfaceAddress, type NetworkInterface } from '../../grains/interfaces.ts'
import { qualifyName } from '../../grains/names.ts'
import { reverseNames } from '../../grains/network.ts'
import { host } from '../proc/counters.ts'
import { reading } from '../reading.ts'

const IFACE = { iface: required(text, 'The name of the interface.') }
const INTERFACES = optional(commaSeparated, 'Only these interfaces. Globs are allowed.')
const INCLUDE_LOOPBACK = defaulted(flag, false, 'Includes loopback addresses.')

const ADDRESS_PARAMS = {
  interface: INTERFACES,
  include_loopback: INCLUDE_LOOPBACK,
  cidr: optional(text, 'Only addresses in this network.'),
  type: optional(oneOf('public', 'private'), 'Only addresses of this kind.'),
}

function networkOf({ address, prefix }: InterfaceAddress): Network {
  return requireNetwork(`${address}/${prefix}`)
}

function describeAddress(entry: InterfaceAddress): Record<string, Plain | undefined> {
  const { version, address, prefix, broadcast = null, label, scope } = entry
  if (version === 6) return { address, prefixlen: String(prefix), scope }
  return { address, netmask: formatAddress(netmask(networkOf(entry))), broadcast, label }
}

function primary({ addresses }: NetworkInterface, version: IpVersion): InterfaceAddress[] {
  return addresses.filter((each) => each.version === version && !each.secondary)
}

function describeInterface(link: NetworkInterface): Plain {
  const ifAny = (list: Plain[]): Plain | undefined => (list.length > 0 ? list : undefined)
  const secondary = link.addresses.filter((each) => each.secondary)
  return {
    up: link.up,
    parent: link.parent,
    hwaddr: link.hwaddr,
    inet: ifAny(primary(link, 4).map(describeAddress)),
    secondary: ifAny(
      secondary.map((each) => ({ type: each.version === 4 ? 'inet' : 'inet6', ...describeAddress(each) })),
    ),
    inet6: ifAny(primary(link, 6).map(describeAddress)),
  }
}

async function selectAddresses(patterns: readonly string[] = ['*'], withLoopback = false): Promise<InterfaceAddress[]> {
  return (await describeInterfaces())
    .filter(({ name }) => patterns.some((pattern) => fnmatch(name, pattern)))
    .flatMap(({ addresses }) => addresses)
    .filter(({ address }) => withLoopback || !isLoopback(requireAddress(address)))
}

function ofInterface(
  name: string,
  summary: string,
  pick: (link: NetworkInterface) => Plain,
): ExecutionFunction<typeof IFACE> {
  return {
    name: `network.${name}`,
    summary,
    effect: 'reads',
    params: IFACE,
    async run({ iface }) {
      const links = await describeInterfaces()
      const link = links.find((each) => each.name === iface)
      if (link !== undefined) return pick(link)
      const names = links.map((each) => `"${each.name}"`).join(', ')
      throw new BrineError('not_found', `Interface "${iface}" not in available interfaces: ${names}`)
    },
  }
}

function addressLister(name: string, version: IpVersion): ExecutionFunction<typeof ADDRESS_PARAMS> {
  return {
    name: `network.${name}`,
    summary: `Lists the host's IPv${version} addresses.`,
    effect: 'reads',
    params: ADDRESS_PARAMS,
    async run({ interface: patterns, include_loopback, cidr, type }) {
      const entries = (await selectAddresses(patterns, include_loopback)).filter((each) => each.version === version)
      return sortAddresses(entries.map(({ address }) => address))
        .filter(cidr ? inSubnet(cidr) : () => true)
        .filter((address) => type === undefined || isPrivate(requireAddress(address)) === (type === 'private'))
    },
  }
}

function subnetLister(name: string, version: IpVersion): ExecutionFunction {
  return defineFunction({
    name: `network.${name}`,
    summary: `Lists the IPv${version} networks that the host is in.`,
    effect: 'reads',
    params: { interfaces: INTERFACES },
    async run({ interfaces: patterns }) {
      const networks = (await selectAddresses(patterns)).filter((each) => each.version === version).map(networkOf)
      return [
        ...new Set(networks.sort((a, b) => compareAddresses(firstAddress(a), firstAddress(b))).map(formatNetwork)),
      ]
    },
  })
}

export const interfaces = reading('network.interfaces', 'Describes every network interface.', async () => {
  return new Map((await describeInterfaces()).map((link) => [link.name, describeInterface(link)]))
})

export const oneInterface = ofInterface(
  'interface',
  "Lists an interface's IPv4 addresses, with their netmasks.",
  (link) => (primary(link, 4).length > 0 ? primary(link, 4).map(describeAddress) : ''),
)

export const interfaceIp = ofInterface(
  'interface_ip',
  "Gives an interface's first IPv4 address.",
  (link) => primary(link, 4)[0]?.address ?? '',
)
export const hwAddr = ofInterface('hw_addr', "Gives an interface's hardware address.", (link) => link.hwaddr ?? '')
export const hwaddr = defineFunction({ ...hwAddr, name: 'network.hwaddr' })

export const ipAddrs = addressLister('ip_addrs', 4)
export const ipaddrs = addressLister('ipaddrs', 4)
export const ipAddrs6 = addressLister('ip_addrs6', 6)
export const ipaddrs6 = addressLister('ipaddrs6', 6)
export const subnets = subnetLister('subnets', 4)
export const subnets6 = subnetLister('subnets6', 6)

export const hostInSubnet = defineFunction({
  name: 'network.in_subnet',
  summary: 'Tells whether the host has an address in a network. Loopback addresses do not count.',
  effect: 'reads',
  params: { cidr: required(text, 'A network such as `10.0.0.0/8`.') },
  run: async ({ cidr }) => (await selectAddresses()).map(({ address }) => address).some(inSubnet(cidr)),
})

export const getHostname = reading('network.get_hostname', 'Gives the host name.', hostname)

export const getFqdn = reading(
  'network.get_fqdn',
  "Gives the host's full name.",
  async () => (await qualifyName(host, hostname())).fqdn,
)

export const fqdns = reading('network.fqdns', "Gives the names that the host's addresses resolve to.", async () => ({
  fqdns: await reverseNames(
    host,
    (await selectAddresses()).map(({ address }) => address),
  ),
}))
