import { text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { every, form, itemsIn } from './forms.ts'

export type Binding = { readonly HostIp: string; readonly HostPort: string }
type Published = [containerPort: string, Binding]

const MAX_PORT = 65_535
/** `[[ADDRESS:]HOST PORTS:]CONTAINER PORTS`, where an IPv6 address is in brackets. */
const BINDING = /^(?:(?:(\[[^\]]+\]|[^:]+):)?([\d-]*):)?([^:]+)$/

function rangeOf(written: string): number[] | undefined {
  const [, from, to = from] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(written) ?? []
  const [first, last] = [Number(from), Number(to)]
  if (!(first <= last && last <= MAX_PORT)) return undefined
  return Array.from({ length: last - first + 1 }, (_, index) => first + index)
}

/** Such as `80`, `53/udp`, `8000-8010` or `[53, udp]`. */
function portsIn(item: Value): string[] | undefined {
  const [range = '', protocol = 'tcp', extra] = sequenceItems(item)?.map(str) ?? text.read(item)?.split('/') ?? []
  if (extra !== undefined || !/^(tcp|udp|sctp)$/i.test(protocol)) return undefined
  return rangeOf(range)?.map((port) => `${port}/${protocol.toLowerCase()}`)
}

export const exposedPorts = form('a list of ports or ranges, such as 80 or 5000-5010/udp', (value) =>
  every(itemsIn(value), portsIn)?.flat(),
)

function parseBinding(written: string): Published[] | undefined {
  const [, address = '', host, container = ''] = BINDING.exec(written) ?? []
  const ports = portsIn(container)
  const hostPorts = host ? rangeOf(host) : ports?.map(() => '')
  if (ports === undefined || hostPorts?.length !== ports.length || (host === '' && address === '')) return undefined
  const HostIp = address.replace(/^\[|\]$/g, '')
  return ports.map((port, index) => [port, { HostIp, HostPort: String(hostPorts[index]) }])
}

/** In a dict, a container's port has None, a host's port, an address with or without one, or a list of those. */
function bindingsIn(value: Value): Binding[] | undefined {
  const items = sequenceItems(value)
  const [first = null, second = null] = items ?? []
  if (value instanceof Dict)
    return [{ HostIp: str(value.get('HostIp') ?? ''), HostPort: str(value.get('HostPort') ?? '') }]
  if (typeof first === 'string' && /[.:]/.test(first)) return [{ HostIp: first, HostPort: str(second ?? '') }]
  if (items !== undefined) return every(items, bindingsIn)?.flat()
  return value === null || /^\d+(-\d+)?$/.test(str(value)) ? [{ HostIp: '', HostPort: str(value ?? '') }] : undefined
}

function publishedBy(item: Value): Published[] | undefined {
  if (!(item instanceof Dict)) return parseBinding(text.read(item) ?? '')
  return every([...item], ([key, value]) => {
    const [port, another] = portsIn(key) ?? []
    if (port === undefined || another !== undefined) return undefined
    return bindingsIn(value)?.map((binding): Published => [port, binding])
  })?.flat()
}

export const portBindings = form('a list of [[ADDRESS:]HOST:]CONTAINER ports, with ranges of equal length', (value) => {
  const published = every(itemsIn(value), publishedBy)?.flat()
  if (published === undefined) return undefined
  const byPort: Record<string, Binding[]> = {}
  for (const [port, binding] of published) byPort[port] = [...(byPort[port] ?? []), binding]
  // As in Salt, a bare port among other bindings of that port stands for the same port of the host.
  for (const [port, bindings] of Object.entries(byPort).filter(([, { length }]) => length > 1))
    byPort[port] = bindings.map((each) =>
      each.HostIp || each.HostPort ? each : { HostIp: '', HostPort: String(Number.parseInt(port, 10)) },
    )
  return byPort
})
