import { createHmac, randomBytes } from 'node:crypto'
import { bareLines, joinLines, linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { fingerprintOf, isHostKeyData } from './public-key.ts'

export type HostKey = { hostname: string; key: string; enc: string }

/** How known_hosts names a server. */
export function hostLabel(name: string, port = 22): string {
  return port === 22 ? name.toLowerCase() : `[${name.toLowerCase()}]:${port}`
}

/** Lines with a marker, such as `@revoked`, are no host's keys. */
function parseLine(line: string): HostKey | undefined {
  const [hostname = '', enc = '', key = ''] = line.trim().split(/\s+/)
  return /^[#@]/.test(hostname) || !isHostKeyData(key) ? undefined : { hostname, key, enc }
}

export function parseHostKeys(text: string): HostKey[] {
  return bareLines(text).flatMap((line) => parseLine(line) ?? [])
}

export function keysOfHost(text: string, label: string): HostKey[] {
  return parseHostKeys(text).filter((entry) => names(entry, label))
}

/** Removes the host's keys of the given types, or of all types. */
export function removeHostKeys(text: string, label: string, types?: readonly string[]): string {
  const goes = (entry: HostKey | undefined) => entry && names(entry, label) && (types?.includes(entry.enc) ?? true)
  return linesWithEndings(text)
    .filter((line) => !goes(parseLine(line)))
    .join('')
}

export function addHostKeys(text: string, keys: readonly HostKey[], hashed: boolean): string {
  const lines = keys.map(
    ({ hostname, enc, key }) => `${hashed ? hashName(hostname, randomBytes(20)) : hostname} ${enc} ${key}`,
  )
  return terminated(text) + joinLines(lines)
}

/** As Salt reports them: None for no keys. */
export function describeHostKeys(keys: readonly HostKey[], hashType: string) {
  return keys.length === 0 ? null : keys.map((entry) => ({ ...entry, fingerprint: fingerprintOf(entry.key, hashType) }))
}

function names({ hostname }: HostKey, label: string): boolean {
  const salt = /^\|1\|([^|]+)\|/.exec(hostname)?.[1]
  if (salt === undefined) return hostname.toLowerCase().split(',').includes(label)
  return hostname === hashName(label, Buffer.from(salt, 'base64'))
}

function hashName(label: string, salt: Buffer): string {
  return `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(label).digest('base64')}`
}
