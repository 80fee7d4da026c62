import { lookup, Resolver } from 'node:dns/promises'
import { BrineError, isSystemError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, flag, text } from '../../../shared/data/params/types.ts'
import { parseNetwork, requireAddress, reversePointer } from '../../../shared/system/network/address.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

const NAMESERVER = optional(text, "The server to ask, perhaps with `:port`. By default, the host's own.")

const NAME = required(text, 'The name to look up.')
const HOST_PARAMS = { host: NAME, nameserver: NAMESERVER }

/** As `dig` prints names. */
const absolute = (name: string): string => `${name}.`

const addressesOf = (name: string, nameserver?: string): Promise<string[]> =>
  askDns(nameserver, (dns) => dns.resolve4(name))

function records(
  type: string,
  summary: string,
  ask: (dns: Resolver, host: string) => Promise<string[]>,
): ExecutionFunction<typeof HOST_PARAMS> {
  return {
    name: `dig.${type}`,
    summary,
    effect: 'reads',
    params: HOST_PARAMS,
    run: ({ host, nameserver }) => askDns(nameserver, (dns) => ask(dns, host)),
  }
}

export const a = records('A', "Lists a name's IPv4 addresses.", (dns, host) => dns.resolve4(host))

export const aaaa = records('AAAA', "Lists a name's IPv6 addresses.", (dns, host) => dns.resolve6(host))

export const txt = records('TXT', "Lists a name's TXT records, in quotes.", async (dns, host) =>
  (await dns.resolveTxt(host)).map((parts) => parts.map((part) => `"${part.replace(/["\\]/g, '\\$&')}"`).join(' ')),
)

export const ptr = records('PTR', "Lists an address's names.", async (dns, host) =>
  (await dns.resolvePtr(reversePointer(requireAddress(host)))).map(absolute),
)

export const cname = defineFunction({
  name: 'dig.CNAME',
  summary: 'Gives the name that an alias stands for, or empty text.',
  effect: 'reads',
  params: HOST_PARAMS,
  run: async ({ host, nameserver }) =>
    (await askDns(nameserver, (dns) => dns.resolveCname(host))).map(absolute)[0] ?? '',
})

export const ns = defineFunction({
  name: 'dig.NS',
  summary: "Lists a domain's name servers.",
  effect: 'reads',
  params: {
    domain: NAME,
    resolve: defaulted(flag, true, 'Gives addresses rather than names.'),
    nameserver: NAMESERVER,
  },
  async run({ domain, resolve, nameserver }) {
    const names = await askDns(nameserver, (dns) => dns.resolveNs(domain))
    return resolve
      ? (await Promise.all(names.map((name) => addressesOf(name, nameserver)))).flat()
      : names.map(absolute)
  },
})

export const mx = defineFunction({
  name: 'dig.MX',
  summary: "Lists a domain's mail servers, each as its preference and its name.",
  effect: 'reads',
  params: {
    domain: NAME,
    resolve: defaulted(flag, false, 'Gives addresses rather than names.'),
    nameserver: NAMESERVER,
  },
  async run({ domain, resolve, nameserver }) {
    const servers = await askDns(nameserver, (dns) => dns.resolveMx(domain))
    const shown = async (name: string): Promise<string | null> =>
      resolve ? ((await addressesOf(name, nameserver))[0] ?? null) : absolute(name)
    return Promise.all(servers.map(async ({ priority, exchange }) => [String(priority), await shown(exchange)]))
  },
})

export const checkIp = defineFunction({
  name: 'dig.check_ip',
  summary: 'Tells whether text is an IP address, with or without a prefix length.',
  effect: 'pure',
  params: { addr: required(anything, 'The text.') },
  run: ({ addr }) => typeof addr === 'string' && parseNetwork(addr) !== undefined,
})

/** A name with no such records gives none. A server that does not answer is an error, lest a template go on without. */
async function askDns<T>(nameserver: string | undefined, ask: (resolver: Resolver) => Promise<T[]>): Promise<T[]> {
  const resolver = new Resolver({ timeout: 3000, tries: 2 })
  try {
    if (nameserver) resolver.setServers([await serverAddress(nameserver)])
    return await ask(resolver)
  } catch (error) {
    if (!isSystemError(error, 'ENOTFOUND', 'ENODATA', 'EBADNAME'))
      throw new BrineError('unavailable', `DNS: ${messageOf(error)}`)
    if (error.syscall === 'getaddrinfo') throw new BrineError('not_found', `cannot find the name server ${nameserver}`)
    return []
  }
}

async function serverAddress(nameserver: string): Promise<string> {
  const [, name, port = '53'] = /^([^:[]+)(?::(\d+))?$/.exec(nameserver) ?? []
  if (name === undefined) return nameserver
  const { address, family } = await lookup(name)
  return `${family === 6 ? `[${address}]` : address}:${port}`
}
