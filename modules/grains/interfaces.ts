import { networkInterfaces } from 'node:os'
import type { IpVersion } from '../../shared/system/network/address.ts'
import { runTool } from '../process/run-tool.ts'
import { which } from '../process/which.ts'
import { SystemFiles } from './system-files.ts'

export interface InterfaceAddress {
  readonly version: IpVersion
  readonly address: string
  readonly prefix: number
  readonly label: string
  readonly broadcast?: string
  readonly scope?: string
  readonly secondary?: boolean
}

export interface NetworkInterface {
  readonly name: string
  readonly up: boolean
  readonly hwaddr?: string
  readonly parent?: string
  readonly addresses: readonly InterfaceAddress[]
}

const IFF_UP = 0x1

/** The part of `ip -json address` that matters here. */
interface IpLink {
  ifname: string
  flags: string[]
  address?: string
  link?: string | null
  addr_info: (Pick<InterfaceAddress, 'broadcast' | 'scope' | 'secondary'> & {
    family: string
    local: string
    prefixlen: number
    label?: string
  })[]
}

/** Everything about every interface, from `ip` where the host has one that speaks JSON. */
export async function describeInterfaces(): Promise<NetworkInterface[]> {
  const listing = which('ip') === undefined ? undefined : await runTool(['ip', '-json', 'address'])
  if (listing?.status !== 0) return interfacesSeenByNode()
  const links: IpLink[] = JSON.parse(listing.stdout)
  return links.map(({ ifname, flags, address, link, addr_info }) => ({
    name: ifname,
    up: flags.includes('UP'),
    hwaddr: address,
    parent: link ?? undefined,
    addresses: addr_info.map(({ family, local, prefixlen, label = ifname, broadcast, scope, secondary }) => {
      return {
        version: family === 'inet' ? 4 : 6,
        address: local,
        prefix: prefixlen,
        label,
        broadcast,
        scope,
        secondary,
      }
    }),
  }))
}

/** For grains. Node sees no address on an interface that is down or has no carrier; only then is `ip` started. */
export async function listInterfaces(): Promise<NetworkInterface[]> {
  const interfaces = interfacesSeenByNode()
  return interfaces.some(({ addresses }) => addresses.length === 0) ? describeInterfaces() : interfaces
}

function interfacesSeenByNode(): NetworkInterface[] {
  const files = new SystemFiles()
  const running = Object.entries(networkInterfaces())
  return files.fields('/proc/net/dev').map(([name]) => {
    const addresses = running
      .filter(([label]) => label.split(':')[0] === name)
      .flatMap(([label, entries = []]) =>
        entries.map(({ family, address, cidr }): InterfaceAddress => {
          const version = family === 'IPv4' ? 4 : 6
          return { version, address, label, prefix: Number(cidr?.split('/')[1] ?? (version === 4 ? 32 : 128)) }
        }),
      )
    const flags = Number(files.text(`/sys/class/net/${name}/flags`) ?? IFF_UP)
    return { name, up: (flags & IFF_UP) !== 0, hwaddr: files.text(`/sys/class/net/${name}/address`), addresses }
  })
}
