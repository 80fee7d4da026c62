import { endianness } from 'node:os'
import { type Address, formatAddress, type IpVersion, type Network } from '../../shared/system/network/address.ts'
import type { SystemFiles } from './system-files.ts'

export interface Route {
  readonly destination: Network
  /** Undefined for a network that is reached directly. */
  readonly gateway?: string
  readonly device: string
}

const REJECT = 0x200
const LOCAL = 0x80000000

/** The kernel's routes, in its own order. */
export function readRoutes(files: SystemFiles): Route[] {
  const v4 = files
    .rows('/proc/net/route')
    .slice(1)
    .map(([device = '', destination, gateway, , , , , mask]) => {
      const prefix = fromHex(4, mask).value.toString(2).replaceAll('0', '').length
      return route({ ...fromHex(4, destination), prefix }, fromHex(4, gateway), device)
    })
  const v6 = files
    .rows('/proc/net/ipv6_route')
    .filter((row) => (Number.parseInt(row[8] ?? '0', 16) & (REJECT | LOCAL)) === 0)
    .map(([destination, prefix = '0', , , gateway, , , , , device = '']) =>
      route({ ...fromHex(6, destination), prefix: Number.parseInt(prefix, 16) }, fromHex(6, gateway), device),
    )
  return [...v4, ...v6]
}

function route(destination: Network, gateway: Address, device: string): Route {
  return { destination, gateway: gateway.value === 0n ? undefined : formatAddress(gateway), device }
}

/** Reads an address that /proc/net prints as 32-bit words in the processor's byte order, as it does all IPv4 ones. */
export function fromHex(version: IpVersion, hex = '00000000', inWords = version === 4): Address {
  const bytes = Buffer.from(hex, 'hex')
  if (inWords && endianness() === 'LE') bytes.swap32()
  return { version, value: BigInt(`0x${bytes.toString('hex')}`) }
}
