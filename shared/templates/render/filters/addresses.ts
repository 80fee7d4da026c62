import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectText, optionalInt, optionalText, textOf } from '../../../data/python/expect.ts'
import { Generator, listOf } from '../../../data/python/iterate.ts'
import { checkItemCount } from '../../../data/python/size-limits.ts'
import { Dict } from '../../../data/values/dict.ts'
import { int, sequenceItems, type Value } from '../../../data/values/value.ts'
import {
  type Address,
  addressCount,
  contains,
  firstAddress,
  formatAddress,
  type IpVersion,
  isLinkLocal,
  isLoopback,
  isMulticast,
  isPrivate,
  isReserved,
  isSiteLocal,
  type Network,
  parseAddress,
  parseNetwork,
  requireAddress,
  requireNetwork,
} from '../../../system/network/address.ts'
import { type Native, native } from '../../jinja/values/native.ts'

type Condition = (address: Address) => boolean

const named = (names: string, condition: Condition) => names.split(' ').map((name) => [name, condition] as const)

const CONDITIONS = new Map([
  ...named('global public', (address) => !isPrivate(address)),
  ...named('private', isPrivate),
  ...named('link-local linklocal link_local ll', isLinkLocal),
  ...named('site-local site_local sl', isSiteLocal),
  ...named('loopback lo', isLoopback),
  ...named('multicast', isMulticast),
  ...named('reserved', isReserved),
  ...named('unspecified', ({ value }) => value === 0n),
])

interface Found extends Network {
  /** In standard spelling, with a prefix length only if one was given. */
  readonly text: string
}

/** The address or interface in `value`, if it is of `version` and meets every one of the comma-separated `options`. */
function find(value: Value, options: Value | undefined, version: number | undefined): Found | undefined {
  const text = textOf(value) ?? ''
  const network = parseNetwork(text)
  if (network === undefined || network.version !== (version ?? network.version)) return undefined
  const conditions = (optionalText(options, 'options') ?? '').split(',').map((name) => CONDITIONS.get(name.trim()))
  if (!conditions.every((condition) => condition?.(network) ?? true)) return undefined
  const zone = /%[^/]*/.exec(text)?.[0] ?? ''
  return { ...network, text: formatAddress(network) + zone + (text.includes('/') ? `/${network.prefix}` : '') }
}

/** Maps one address, or those of a list that qualify, IPv4 first. */
function select(
  value: Value,
  options: Value | undefined,
  version: number | undefined,
  show: (found: Found) => Value,
): Value {
  if (sequenceItems(value) === undefined && !(value instanceof Generator)) {
    const found = find(value, options, version)
    return found === undefined ? null : show(found)
  }
  const all = listOf(value).flatMap((item) => find(item, options, version) ?? [])
  return all.sort((a, b) => a.version - b.version).map(show)
}

function testFilter(version?: IpVersion): Native {
  return native(['ip_addr', 'options?'], (value, options) => find(value, options, version) !== undefined)
}

function selectFilter(version?: IpVersion): Native {
  return native(['value', 'options?'], (value, options) => select(value, options, version, ({ text }) => text))
}

function networkFilter(show: (found: Found) => Value): Native {
  return native(['value', 'options?', 'version?'], (value, options, version) => {
    const selected = select(value, options, optionalInt(version), show)
    return Array.isArray(selected) && selected.length === 0 ? null : selected
  })
}

/** All but the network's own address and IPv4's broadcast address, unless that would leave none. */
function hostsOf(network: Network): string[] {
  const count = checkItemCount(Number(addressCount(network)))
  const { version, value } = firstAddress(network)
  const all = Array.from({ length: count }, (_, index) => formatAddress({ version, value: value + BigInt(index) }))
  return count <= 2 ? all : all.slice(1, version === 4 ? -1 : undefined)
}

function inNetworks(addresses: Value, networks: readonly Network[]): Value[] {
  return listOf(addresses).filter((item) =>
    networks.some((network) => contains(network, requireAddress(expectText(item)))),
  )
}

function bracketed(value: Value): Value {
  const address = parseAddress(textOf(value) ?? '')
  return address?.version === 6 ? `[${formatAddress(address)}]` : value
}

export const ADDRESS_FILTERS = {
  is_ip: testFilter(),
  is_ipv4: testFilter(4),
  is_ipv6: testFilter(6),
  ipaddr: selectFilter(),
  ipv4: selectFilter(4),
  ipv6: selectFilter(6),
  ip_host: networkFilter((found) => `${formatAddress(found)}/${found.prefix}`),
  network_hosts: networkFilter(hostsOf),
  network_size: networkFilter((found) => int(addressCount(found))),
  ipwrap: native(['data'], (data) => sequenceItems(data)?.map(bracketed) ?? bracketed(data)),
  filter_by_networks: native(['values', 'networks'], (values, given) => {
    if (given === null) return values
    const networks = listOf(given).map((network) => requireNetwork(expectText(network, 'each network')))
    if (!(values instanceof Dict)) return inNetworks(values, networks)
    return new Dict(Array.from(values, ([name, addresses]) => [name, inNetworks(addresses, networks)]))
  }),
  mac_str_to_bytes: native(['mac_str'], (value) => {
    const text = expectText(value)
    const digits = text.length === 17 ? text.replaceAll(text.charAt(2), '') : text
    if (!/^[\da-f]{12}$/i.test(digits)) throw new BrineError('invalid', 'expected a MAC address')
    return new Uint8Array(Buffer.from(digits, 'hex'))
  }),
}
