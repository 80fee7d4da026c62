import { isIP } from 'node:net'
import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { bareLines, joinLines, linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { listOf, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { line, word } from '../../api/argument-types.ts'
import { configuredFile } from '../configured-file.ts'

export const hostsFile = configuredFile('hosts.file')

export const address = refine(text, 'an IP address', (ip) => (isIP(ip) === 0 ? undefined : ip))
export const hostName = refine(word, 'a host name', (name) => (name.includes('#') ? undefined : name))

/** Several names may come as one text. */
export const hostNames = refine(oneOrMore(line), 'host names', (names) =>
  listOf(hostName).read(names.flatMap((each) => each.split(/\s+/)).filter(Boolean)),
)

type Host = { aliases: string[]; comment?: string }

/** By address, in the order of first mention. A line that is all comment has a key of its own, `comment-N`. */
export function parseHosts(hosts: string): Map<string, Host | string[]> {
  const entries = new Map<string, Host | string[]>()
  let comments = 0
  for (const line of bareLines(hosts)) {
    const { ip, aliases, comment } = parseLine(line)
    if (ip !== '') {
      const earlier = hostIn(entries, ip)
      entries.set(ip, { aliases: [...earlier.aliases, ...aliases], comment: comment || earlier.comment })
    } else if (line.trim() !== '') entries.set(`comment-${comments++}`, [line.trim()])
  }
  return entries
}

export function hostAt(hosts: string, ip: string): Host {
  return hostIn(parseHosts(hosts), ip)
}

export function addressesOf(hosts: string, name: string): string[] {
  return [...parseHosts(hosts)].flatMap(([ip, host]) => (!Array.isArray(host) && host.aliases.includes(name) ? ip : []))
}

export function addHost(hosts: string, ip: string, name: string): string {
  const host = hostAt(hosts, ip)
  return host.aliases.includes(name) ? hosts : rewrite(hosts, ip, { aliases: [...host.aliases, name] })
}

export function setComment(hosts: string, ip: string, comment: string): string {
  const host = hostAt(hosts, ip)
  return host.comment === comment.trim() ? hosts : rewrite(hosts, ip, { ...host, comment })
}

/** The line that is left ends in a space, as Salt's does. */
export function removeHost(hosts: string, ip: string, name: string): string {
  if (!hostAt(hosts, ip).aliases.includes(name)) return hosts
  const lines = linesWithEndings(hosts).map((line) => {
    const entry = parseLine(line)
    if (entry.ip !== ip) return line
    const others = entry.aliases.filter((alias) => alias !== name)
    return others.length === 0 ? '' : `${ip}\t\t${others.join(' ')} ${entry.comment && `# ${entry.comment}`}\n`
  })
  return lines.join('')
}

/** Gives an address exactly these names, on its first line. */
export function setHost(hosts: string, ip: string, aliases: string[], comment?: string): string {
  const replacement = aliases.length === 0 ? '' : `${formatHost(ip, { aliases, comment })}\n`
  const lines = linesWithEndings(hosts)
  const first = lines.findIndex((line) => parseLine(line).ip === ip)
  if (first === -1) return replacement === '' ? hosts : terminated(hosts) + replacement
  return lines.map((line, index) => (index === first ? replacement : parseLine(line).ip === ip ? '' : line)).join('')
}

/** Like Salt, this lays out the whole file afresh: one line for each address, with all its comments, and no empty lines. */
function rewrite(hosts: string, ip: string, host: Host): string {
  const parsed = parseHosts(hosts)
  const comments = new Map<string, string[]>()
  for (const each of bareLines(hosts).map(parseLine))
    if (each.ip && each.comment) appendTo(comments, each.ip, each.comment)
  for (const [other, notes] of comments)
    parsed.set(other, { ...hostIn(parsed, other), comment: [...new Set(notes)].join('; ') })
  const entries = [...parsed.set(ip, { comment: hostIn(parsed, ip).comment, ...host })]
  return joinLines(entries.flatMap(([key, entry]) => (Array.isArray(entry) ? entry : formatHost(key, entry).trim())))
}

function formatHost(ip: string, { aliases, comment }: Host): string {
  return `${ip}\t\t${aliases.join(' ')}${comment ? `\t\t# ${comment}` : ''}`
}

function parseLine(line: string) {
  const [fields = '', comment = ''] = line.split(/#(.*)/s)
  const [ip = '', ...aliases] = fields.trim().split(/\s+/)
  return { ip, aliases, comment: comment.trim() }
}

function hostIn(entries: ReadonlyMap<string, Host | string[]>, ip: string): Host {
  const entry = entries.get(ip)
  return entry === undefined || Array.isArray(entry) ? { aliases: [] } : entry
}
