import { isIPv4 } from 'node:net'
import ipaddr from 'ipaddr.js'
import { BrineError } from '../../base/errors/brine-error.ts'

export type IpVersion = 4 | 6

export interface Address {
  readonly version: IpVersion
  readonly value: bigint
}

/** An address with a prefix length. Where host bits are set, it is what Python calls an interface. */
export interface Network extends Address {
  readonly prefix: number
}

const BITS = { 4: 32, 6: 128 } as const

/** The URL parser judges IPv6, because Node's own `isIP` first takes 6 ms to compile its pattern. */
export function ipVersion(text: string): IpVersion | undefined {
  if (isIPv4(text)) return 4
  const address = /^([\da-f:.]+)(?:%[\da-z.:-]+)?$/i.exec(text)?.[1]
  return address !== undefined && URL.canParse(`http://[${address}]`) ? 6 : undefined
}

/** As strict as Python's `ipaddress`: no `127.1`, octal or hex. A zone (`%eth0`) is dropped. */
export function parseAddress(text: string): Address | undefined {
  const version = ipVersion(text)
  if (version === undefined) return undefined
  const bytes = (version === 4 ? ipaddr.IPv4 : ipaddr.IPv6).parse(text.replace(/%.*/, '')).toByteArray()
  return { version, value: BigInt(`0x${Buffer.from(bytes).toString('hex')}`) }
}

/** Reads `address`, `address/prefix`, or for IPv4 `address/netmask` and `address/hostmask`. Host bits are kept. */
export function parseNetwork(text: string): Network | undefined {
  const [host = '', suffix, ...extra] = text.split('/')
  const address = parseAddress(host)
  if (address === undefined || extra.length > 0) return undefined
  const prefix = suffix === undefined ? BITS[address.version] : parsePrefix(suffix, address.version)
  return prefix === undefined ? undefined : { ...address, prefix }
}

export function requireAddress(text: string): Address {
  const address = parseAddress(text)
  if (address === undefined) throw new BrineError('invalid', 'expected an IPv4 or IPv6 address')
  return address
}

export function requireNetwork(text: string): Network {
  const network = parseNetwork(text)
  if (network === undefined) throw new BrineError('invalid', 'expected a network such as 10.0.0.0/8')
  return network
}

function parsePrefix(text: string, version: IpVersion): number | undefined {
  if (/^\d+$/.test(text)) return Number(text) <= BITS[version] ? Number(text) : undefined
  if (version !== 4 || !isIPv4(text)) return undefined
  const mask = ipaddr.IPv4.parse(text)
  const inverse = new ipaddr.IPv4(mask.octets.map((octet) => 255 - octet))
  return mask.prefixLengthFromSubnetMask() ?? inverse.prefixLengthFromSubnetMask() ?? undefined
}

function toLibrary({ version, value }: Address): ipaddr.IPv4 | ipaddr.IPv6 {
  return ipaddr.fromByteArray([...Buffer.from(value.toString(16).padStart(BITS[version] / 4, '0'), 'hex')])
}

export function formatAddress(address: Address): string {
  const parsed = toLibrary(address)
  return parsed instanceof ipaddr.IPv6 ? parsed.toRFC5952String() : parsed.toString()
}

/** `10.0.0.0/8`, with any host bits cleared. */
export function formatNetwork(network: Network): string {
  return `${formatAddress(firstAddress(network))}/${network.prefix}`
}

export function addressCount({ version, prefix }: Network): bigint {
  return 1n << BigInt(BITS[version] - prefix)
}

export function firstAddress(network: Network): Address {
  return { version: network.version, value: network.value & -addressCount(network) }
}

export function lastAddress(network: Network): Address {
  return { version: network.version, value: network.value | (addressCount(network) - 1n) }
}

export function netmask(network: Network): Address {
  return { version: network.version, value: (1n << BigInt(BITS[network.version])) - addressCount(network) }
}

export function contains(network: Network, address: Address): boolean {
  return network.version === address.version && (network.value ^ address.value) < addressCount(network)
}

/** A test for addresses. As in Salt, a network that is malformed or has host bits set holds none. */
export function inSubnet(cidr: string): (address: string) => boolean {
  const network = parseNetwork(cidr)
  if (network === undefined || firstAddress(network).value !== network.value) return () => false
  return (address) => contains(network, requireAddress(address))
}

/** IPv4 first, then by number. */
export function compareAddresses(a: Address, b: Address): number {
  return a.version - b.version || Math.sign(Number(a.value - b.value))
}

/** In order, and each once. */
export function sortAddresses(texts: Iterable<string>): string[] {
  return [...new Set(texts)].sort((a, b) => compareAddresses(requireAddress(a), requireAddress(b)))
}

/** The name under which DNS keeps an address's PTR record. */
export function reversePointer(address: Address): string {
  if (address.version === 4) return `${formatAddress(address).split('.').reverse().join('.')}.in-addr.arpa`
  return `${[...address.value.toString(16).padStart(32, '0')].reverse().join('.')}.ip6.arpa`
}

/** Parses at first use, since every command loads this and few ask. */
function within(ranges: string): (address: Address) => boolean {
  let networks: Network[] | undefined
  return (address) => {
    networks ??= ranges.trim().split(/\s+/).map(requireNetwork)
    return networks.some((network) => contains(network, address))
  }
}

export const isLoopback = within('127.0.0.0/8 ::1/128')

/** Python's sense of private: whatever IANA lists as not reachable from the internet, but for 100.64.0.0/10. */
export const isPrivate = within(`
  0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
  198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
  ::1/128 ::/128 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10
`)

export const isLinkLocal = within('169.254.0.0/16 fe80::/10')
export const isSiteLocal = within('fec0::/10')
export const isMulticast = within('224.0.0.0/4 ff00::/8')

/** What the IETF has kept back from any use. */
export const isReserved = within('240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9')
