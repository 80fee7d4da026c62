import type { Resolver } from 'node:dns/promises'
import { dirname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { fallBackOnSystemError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import { ipVersion } from '../../shared/system/network/address.ts'
import { SystemFiles } from './system-files.ts'

/** A resolver that does not answer must not hold up every command. */
const DNS_DEADLINE_MS = 1000
/** With no earlier answer to fall back on, it gets as long as the C library would give it. */
const FIRST_DNS_DEADLINE_MS = 10_000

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

/**
 * The host's full name, as the C library finds it: in /etc/hosts, or else in DNS under each search domain. What DNS last
 * answered is kept in `dataDirectory`, and stands while DNS is slow or down.
 */
export async function qualifyName(
  files: SystemFiles,
  hostname: string,
  dataDirectory?: string,
): Promise<QualifiedName> {
  const entries = hostsEntries(files, hostname)
  const fqdn = entries[0]?.[1]
  if (fqdn !== undefined) return { fqdn, addresses: hostsEntries(files, fqdn).map(([address = '']) => address) }
  const { search, domain } = readResolverSettings(files)
  const domains = (search.length > 0 ? search : [domain]).filter((suffix) => suffix !== '' && suffix !== '.')
  const candidates = hostname.includes('.') ? [hostname] : domains.map((suffix) => `${hostname}.${suffix}`)
  const unqualified = { fqdn: hostname, addresses: [] }
  const path = dataDirectory && join(dataDirectory, 'fqdn-v1')
  const last = path ? readLastAnswer(path, candidates) : undefined
  const answers = await askDns(files, candidates, lookUp, last ? DNS_DEADLINE_MS : FIRST_DNS_DEADLINE_MS)
  const deciding = answers.find(({ addresses, isSure }) => addresses.length > 0 || !isSure)
  const { fqdn: name, addresses } = answers.find((answer) => answer.addresses.length > 0) ?? unqualified
  const found = { fqdn: name, addresses }
  const tellsNothingNew = addresses.every((address) => last?.addresses.includes(address))
  if (deciding?.isSure === false && tellsNothingNew) return last ?? found
  if (path && answers.length > 0 && !isDeepStrictEqual(found, last)) await keepAnswer(path, candidates, found)
  return found
}

async function lookUp(resolver: Resolver, fqdn: string): Promise<QualifiedName & { readonly isSure: boolean }> {
  const both = await Promise.allSettled([resolver.resolve4(fqdn), resolver.resolve6(fqdn)])
  return {
    fqdn,
    addresses: both.flatMap((each) => (each.status === 'fulfilled' ? each.value : [])),
    isSure: both.every((each) => each.status === 'fulfilled' || isSystemError(each.reason, 'ENOTFOUND', 'ENODATA')),
  }
}

/** The file has the names that were asked for on one line, and the name and its addresses on the next. */
function readLastAnswer(path: string, candidates: readonly string[]): QualifiedName | undefined {
  const [asked, [fqdn, ...addresses] = []] = new SystemFiles().rows(path)
  return fqdn !== undefined && isDeepStrictEqual(asked, candidates) ? { fqdn, addresses } : undefined
}

async function keepAnswer(
  path: string,
  candidates: readonly string[],
  { fqdn, addresses }: QualifiedName,
): Promise<void> {
  // A full or read-only disk must not cost the host its grains.
  await makePrivateDirectory(dirname(path))
    .then(() => writePrivateFile(path, `${candidates.join(' ')}\n${[fqdn, ...addresses].join(' ')}\n`))
    .catch(() => {})
}

/** The names that these addresses have, in /etc/hosts or DNS. */
export async function namesOf(files: SystemFiles, addresses: readonly string[]): Promise<string[]> {
  const listed = files.rows('/etc/hosts').filter(([address = '']) => addresses.includes(address))
  const others = addresses.filter((address) => !listed.some((row) => row[0] === address))
  const answers = await askDns(files, others, (resolver, address) =>
    fallBackOnSystemError(resolver.reverse(address), []),
  )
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
  deadlineMs = DNS_DEADLINE_MS,
): Promise<T[]> {
  const { nameservers } = readResolverSettings(files)
  if (questions.length === 0 || nameservers.length === 0) return []
  const { Resolver } = await import('node:dns/promises')
  const resolver = new Resolver({ timeout: deadlineMs / 2, tries: 1 })
  resolver.setServers(nameservers)
  const deadline = setTimeout(() => resolver.cancel(), deadlineMs)
  return Promise.all(questions.map((question) => ask(resolver, question))).finally(() => clearTimeout(deadline))
}
