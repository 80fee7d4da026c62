import type { Resolver } from 'node:dns/promises'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'
import { ipVersion } from '../../shared/system/network/address.ts'
import type { SystemFiles } from './system-files.ts'

/** A resolver that does not answer must not hold up every command. */
const DNS_DEADLINE_MS = 1000

type ResolverSettings = {
  readonly nameservers: string[]
  readonly ip4_nameservers: string[]
  readonly ip6_nameservers: string[]
  readonly sortlist: string[]
  readonly domain: string
  readonly search: string[]
  readonly options: string[]
}

interface QualifiedName {
  readonly fqdn: string
  readonly addresses: readonly string[]
}

export function readResolverSettings(files: SystemFiles, path = '/etc/resolv.conf'): ResolverSettings {
  const rows = files.rows(path)
  const given = (keyword: string): string[][] => rows.filter(([first]) => first === keyword).map((row) => row.slice(1))
  const nameservers = [...new Set(given('nameserver').map(([address = '']) => address))].filter(ipVersion)
  return {
    nameservers,
    ip4_nameservers: nameservers.filter((address) => ipVersion(address) === 4),
    ip6_nameservers: nameservers.filter((address) => ipVersion(address) === 6),
    sortlist: given('sortlist').flat(),
    domain: given('domain').at(-1)?.[0] ?? '',
    search: given('search').at(-1) ?? [],
    options: [...new Set(given('options').flat())],
  }
}

/** The host's full name, as the C library finds it: in /etc/hosts, or else in DNS under each search domain. */
export async function qualifyName(files: SystemFiles, hostname: string): Promise<QualifiedName> {
  const entries = hostsEntries(files, hostname)
  const fqdn = entries[0]?.[1]
  if (fqdn !== undefined) return { fqdn, addresses: hostsEntries(files, fqdn).map(([address = '']) => address) }
  const { search, domain } = readResolverSettings(files)
  const domains = (search.length > 0 ? search : [domain]).filter((suffix) => suffix !== '' && suffix !== '.')
  const candidates = hostname.includes('.') ? [hostname] : domains.map((suffix) => `${hostname}.${suffix}`)
  const answers = await askDns(files, candidates, async (resolver, name) => {
    const both = await Promise.all([
      unlessUnanswered(resolver.resolve4(name)),
      unlessUnanswered(resolver.resolve6(name)),
    ])
    return { fqdn: name, addresses: both.flat() }
  })
  return answers.find(({ addresses }) => addresses.length > 0) ?? { fqdn: hostname, addresses: [] }
}

/** The names that these addresses have, in /etc/hosts or DNS. */
export async function namesOf(files: SystemFiles, addresses: readonly string[]): Promise<string[]> {
  const listed = files.rows('/etc/hosts').filter(([address = '']) => addresses.includes(address))
  const others = addresses.filter((address) => !listed.some((row) => row[0] === address))
  const answers = await askDns(files, others, (resolver, address) => unlessUnanswered(resolver.reverse(address)))
  return [...new Set([...listed.flatMap((row) => row.slice(1, 2)), ...answers.flat()])].sort()
}

function hostsEntries(files: SystemFiles, name: string): string[][] {
  const wanted = name.toLowerCase()
  return files.rows('/etc/hosts').filter((row) => row.slice(1).some((each) => each.toLowerCase() === wanted))
}

/** Not `dns.lookup`, which cannot be cancelled and would keep the process alive. */
async function askDns<T>(
  files: SystemFiles,
  questions: readonly string[],
  ask: (resolver: Resolver, question: string) => Promise<T>,
): Promise<T[]> {
  const { nameservers } = readResolverSettings(files)
  if (questions.length === 0 || nameservers.length === 0) return []
  const { Resolver } = await import('node:dns/promises')
  const resolver = new Resolver({ timeout: DNS_DEADLINE_MS / 2, tries: 1 })
  resolver.setServers(nameservers)
  const deadline = setTimeout(() => resolver.cancel(), DNS_DEADLINE_MS)
  return Promise.all(questions.map((question) => ask(resolver, question))).finally(() => clearTimeout(deadline))
}

async function unlessUnanswered(query: Promise<string[]>): Promise<string[]> {
  try {
    return await query
  } catch (error) {
    if (isSystemError(error)) return []
    throw error
  }
}
