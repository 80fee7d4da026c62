import { hostname } from 'node:os'
import {
  type IpVersion,
  ipVersion,
  isLoopback,
  requireAddress,
  sortAddresses,
} from '../../shared/system/network/address.ts'
import type { Grains } from './collect.ts'
import { listInterfaces, type NetworkInterface } from './interfaces.ts'
import { namesOf, qualifyName, readResolverSettings } from './names.ts'
import { readRoutes } from './routes.ts'
import type { SystemFiles } from './system-files.ts'

/** Where systemd-resolved keeps the real servers, when /etc/resolv.conf names only its stub. */
const UPSTREAM_RESOLVERS = '/run/systemd/resolve/resolv.conf'

export async function networkGrains(files: SystemFiles, withFqdns: boolean, dataDirectory?: string): Promise<Grains> {
  const localhost = hostname()
  const [interfaces, { fqdn, addresses }] = await Promise.all([
    listInterfaces(),
    qualifyName(files, localhost, dataDirectory),
  ])
  const [host, ...domain] = fqdn.split('.')
  const all = sortAddresses(interfaces.flatMap((each) => addressesOf(each, 4, 6)))
  const ofVersion = (list: readonly string[], version: IpVersion): string[] =>
    [...new Set(list)].filter((address) => ipVersion(address) === version)
  // A host with IPv6 turned off has no IPv6 name, whatever /etc/hosts says.
  const ofFqdn = (version: IpVersion): string[] =>
    ofVersion(all, version).length > 0 ? ofVersion(addresses, version) : []
  const byInterface = (...versions: IpVersion[]): Map<string, string[]> =>
    new Map(interfaces.map((each) => [each.name, addressesOf(each, ...versions)]))
  return {
    localhost,
    fqdn,
    host,
    domain: domain.join('.'),
    fqdns: withFqdns ? await reverseNames(files, all) : [],
    fqdn_ip4: ofFqdn(4),
    fqdn_ip6: ofFqdn(6),
    ipv4: ofVersion(all, 4),
    ipv6: ofVersion(all, 6),
    ip_interfaces: byInterface(4, 6),
    ip4_interfaces: byInterface(4),
    ip6_interfaces: byInterface(6),
    hwaddr_interfaces: new Map(interfaces.flatMap(({ name, hwaddr }) => (hwaddr ? [[name, hwaddr]] : []))),
    ...gatewayGrains(files),
    dns: readResolverSettings(files, files.exists(UPSTREAM_RESOLVERS) ? UPSTREAM_RESOLVERS : undefined),
  }
}

export function reverseNames(files: SystemFiles, addresses: readonly string[]): Promise<string[]> {
  return namesOf(
    files,
    addresses.filter((address) => !isLoopback(requireAddress(address))),
  )
}

function addressesOf({ addresses }: NetworkInterface, ...versions: IpVersion[]): string[] {
  return addresses.filter(({ version }) => versions.includes(version)).map(({ address }) => address)
}

/** The gateway's address, or True for a default route that has none, or False. */
function gatewayGrains(files: SystemFiles): Grains {
  const defaults = readRoutes(files).filter(({ destination }) => destination.prefix === 0)
  const gateway = (version: IpVersion): string | boolean => {
    const route = defaults.find(({ destination }) => destination.version === version)
    return route !== undefined && (route.gateway ?? true)
  }
  return { ip_gw: defaults.length > 0, ip4_gw: gateway(4), ip6_gw: gateway(6) }
}
