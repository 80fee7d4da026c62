import { lookup } from 'node:dns/promises'
import { fallBackOnSystemError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, oneOf, refine, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { acceptsConnections } from '../../../shared/system/network/accepts-connections.ts'
import { formatAddress, formatNetwork, netmask, requireAddress } from '../../../shared/system/network/address.ts'
import { operand, seconds } from '../../api/argument-types.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { type Route, readRoutes } from '../../grains/routes.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { host } from '../proc/counters.ts'
import { reading } from '../reading.ts'

const ARP_COMPLETE = 0x2
const FAMILY = { family: optional(oneOf('inet', 'inet6'), 'Only IPv4, or only IPv6.') }

function describeRoute({ destination, gateway, device }: Route): Record<string, Plain> {
  const flags = `U${gateway ? 'G' : ''}${destination.prefix === (destination.version === 4 ? 32 : 128) ? 'H' : ''}`
  const where =
    destination.version === 4
      ? {
          addr_family: 'inet',
          destination: formatAddress(destination),
          gateway: gateway ?? '0.0.0.0',
          netmask: formatAddress(netmask(destination)),
        }
      : { addr_family: 'inet6', destination: formatNetwork(destination), gateway: gateway ?? '::', netmask: '' }
  return { ...where, flags, interface: device }
}

function routeLister(
  name: string,
  summary: string,
  wanted: (route: Route) => boolean,
): ExecutionFunction<typeof FAMILY> {
  return {
    name: `network.${name}`,
    summary,
    effect: 'reads',
    params: FAMILY,
    run: ({ family }) =>
      readRoutes(host)
        .filter(wanted)
        .map(describeRoute)
        .filter((route) => !family || route.addr_family === family),
  }
}

export const routes = routeLister('routes', 'Lists the routes.', () => true)
export const defaultRoute = routeLister(
  'default_route',
  'Lists the default routes.',
  (route) => route.destination.prefix === 0,
)

export const getRoute = defineFunction({
  name: 'network.get_route',
  summary: 'Tells which gateway, interface and source address lead to an address.',
  effect: 'reads',
  params: { ip: required(text, 'The address.') },
  async run({ ip }) {
    const answer = await runChecked(['ip', 'route', 'get', formatAddress(requireAddress(ip))])
    const after = (word: string): string | null => new RegExp(` ${word} (\\S+)`).exec(answer)?.[1] ?? null
    return { destination: ip, gateway: after('via'), interface: after('dev'), source: after('src') }
  },
})

export const arp = reading(
  'network.arp',
  'Gives the IPv4 address of each known neighbour, by hardware address.',
  () => {
    const known = host.rows('/proc/net/arp').filter(([, , flags]) => Number(flags) & ARP_COMPLETE)
    return new Map(known.map(([address = '', , , hardware = '']) => [hardware, address]))
  },
)

export const ping = defineFunction({
  name: 'network.ping',
  summary: 'Sends four pings, and gives what `ping` prints.',
  effect: 'reads',
  params: {
    host: required(operand, 'A name or an address.'),
    timeout: optional(integer, 'Seconds to wait for each answer.'),
    return_boolean: defaulted(flag, false, 'Gives only whether the host answered.'),
  },
  async run(args, context) {
    const patience = args.timeout ? ['-W', String(args.timeout)] : []
    const { status, stdout, stderr } = await runTool(['ping', ...patience, '-c', '4', args.host])
    if (status !== 0) context.fail(status)
    return args.return_boolean ? status === 0 : (stdout + stderr).trimEnd()
  },
})

export const connect = defineFunction({
  name: 'network.connect',
  summary: 'Tells whether a TCP port accepts connections.',
  examples: ["brine '*' network.connect db1 5432"],
  effect: 'reads',
  params: {
    host: required(text, 'A name or an address.'),
    port: required(
      refine(integer, 'a port from 1 to 65535', (port) => (port > 0 && port < 65536 ? port : undefined)),
      'The port.',
    ),
    proto: defaulted(oneOf('tcp'), 'tcp', 'The protocol.'),
    timeout: defaulted(seconds, 5, 'How long to wait.'),
    family: optional(oneOf('ipv4', 'ipv6'), 'Only IPv4, or only IPv6.'),
  },
  async run({ host: name, port, timeout, family }, context) {
    const address = await resolve(name, family)
    const result = address !== undefined && (await acceptsConnections(address, port, timeout * 1000))
    if (!result) context.fail()
    if (address === undefined) return { result, comment: `Unable to resolve host ${name} on tcp port ${port}` }
    return {
      result,
      comment: `${result ? 'Successfully connected' : 'Unable to connect'} to ${name} (${address}) on tcp port ${port}`,
    }
  },
})

async function resolve(name: string, family: 'ipv4' | 'ipv6' | undefined): Promise<string | undefined> {
  const found = lookup(name, { family: family && (family === 'ipv4' ? 4 : 6) })
  return (await fallBackOnSystemError(found, undefined))?.address
}
