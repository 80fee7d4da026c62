import { BrineError } from '../../../shared/base/errors/brine-error.ts'

/** The lists of a zone, by the word in `--add-...`, with the heading of each in `--list-all`. */
export const HEADINGS = {
  service: 'services',
  port: 'ports',
  protocol: 'protocols',
  'forward-port': 'forward-ports',
  'icmp-block': 'icmp-blocks',
  'rich-rule': 'rich rules',
  interface: 'interfaces',
  source: 'sources',
} as const

export type ItemKind = keyof typeof HEADINGS

/** The lines under each heading, for each zone or service that `firewall-cmd` lists. */
export function parseListing(output: string): Map<string, Map<string, string[]>> {
  const listing = new Map<string, Map<string, string[]>>()
  let section = new Map<string, string[]>()
  let lines: string[] = []
  for (const line of output.split('\n').filter((each) => each.trim() !== '')) {
    const [, heading, rest = ''] = /^ +([^:]+):(.*)$/.exec(line) ?? []
    if (heading !== undefined) {
      lines = [rest.trim()]
      section.set(heading, lines)
    } else if (line.startsWith('\t')) lines.push(line.trim())
    else {
      section = new Map()
      listing.set(line.trim(), section)
    }
  }
  return listing
}

export function itemsIn(section: ReadonlyMap<string, readonly string[]> | undefined, kind: ItemKind): string[] {
  const lines = section?.get(HEADINGS[kind]) ?? []
  return lines.flatMap((line) => (kind === 'rich-rule' ? line : line.split(' '))).filter(Boolean)
}

export function forwardPort(source: string, destination: string, protocol: string, address = ''): string {
  return `port=${source}:proto=${protocol}:toport=${destination}:toaddr=${address}`
}

export function describeForwardPort(item: string) {
  const [, source, protocol, destination, address] = /^port=(.*):proto=(.*):toport=(.*):toaddr=(.*)$/.exec(item) ?? []
  return { 'Source port': source, 'Destination port': destination, Protocol: protocol, 'Destination address': address }
}

/** What must be added to `current` for it to have all of `wanted`, and what it has beyond that. */
export function compareItems(kind: ItemKind, current: readonly string[], wanted: readonly string[]) {
  if (kind === 'port') {
    const missing = wanted.filter((port) => uncovered(port, current).length > 0)
    return { missing: [...new Set(missing)], extra: current.flatMap((port) => uncovered(port, wanted)) }
  }
  const keyed = (items: readonly string[]) => new Map(items.map((item) => [meaningOf(kind, item), item]))
  const without = (a: Map<string, string>, b: Map<string, string>) =>
    [...a].filter(([key]) => !b.has(key)).map(([, item]) => item)
  return { missing: without(keyed(wanted), keyed(current)), extra: without(keyed(current), keyed(wanted)) }
}

/** firewalld lists an item in its own spelling. This is the same for both. */
function meaningOf(kind: ItemKind, item: string): string {
  if (kind === 'source') return /^([\da-f]{2}:){5}[\da-f]{2}$/i.test(item) ? item.toUpperCase() : item
  if (kind !== 'rich-rule') return item
  const terms: string[] = []
  let element = ''
  for (const [, word = '', doubled, single, bare] of item.matchAll(/([^\s=]+)(?:=(?:"([^"]*)"|'([^']*)'|(\S*)))?/g)) {
    const value = doubled ?? single ?? bare
    if (word.toLowerCase() === 'not' || (word === 'invert' && /^(true|yes)$/i.test(value ?? '')))
      terms.push(`${element} not`)
    else if (value === undefined) {
      element = word === 'limit' ? `${element} limit` : word
      terms.push(element)
    } else if (word === 'family' || word === 'priority') terms.push(`${word}=${value}`)
    else if (element.endsWith('limit')) terms.push(`${element} ${word}=${value.replace(/(\/[smhd])\w+$/, '$1')}`)
    else if (word !== 'invert') terms.push(`${element} ${word}=${word === 'mac' ? value.toUpperCase() : value}`)
  }
  return terms
    .filter((term) => term !== 'priority=0')
    .sort()
    .join('\n')
}

/** The parts of a port or range that none of `others` has. firewalld joins ranges that touch, and splits them again. */
function uncovered(port: string, others: readonly string[]): string[] {
  const own = rangeOf(port)
  if (own === undefined) return others.includes(port) ? [] : [port]
  const covering = others.flatMap((other) => rangeOf(other) ?? []).filter(({ protocol }) => protocol === own.protocol)
  const parts: string[] = []
  const keep = (from: number, to: number) => {
    if (from <= to) parts.push(`${from === to ? from : `${from}-${to}`}/${own.protocol}`)
  }
  let next = own.first
  for (const { first, last } of covering.sort((a, b) => a.first - b.first)) {
    keep(next, Math.min(first - 1, own.last))
    next = Math.max(next, last + 1)
  }
  keep(next, own.last)
  return parts
}

function rangeOf(port: string) {
  const [, first, last = first, protocol] = /^(\d+)(?:-(\d+))?\/(\w+)$/.exec(port) ?? []
  return protocol === undefined ? undefined : { first: Number(first), last: Number(last), protocol }
}

/** From `source:destination:protocol`, with `:address` if it is on another host. */
export function parseForwardPort(written: string): string {
  const [source = '', destination = '', protocol, ...address] = written.split(':')
  if (protocol === undefined)
    throw new BrineError('invalid', `'${written}' must be source port:destination port:protocol, and perhaps :address`)
  return forwardPort(source, destination, protocol, address.join(':'))
}
