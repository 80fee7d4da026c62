import { readFileSync } from 'node:fs'
import { BrineError, ifPresent } from '../base/errors/brine-error.ts'
import { runProgram } from './process/run-program.ts'

export type AccountKind = 'passwd' | 'group'

export interface AccountEntry {
  readonly name: string
  readonly id: number
  /** A user's primary group; a group's own id. */
  readonly gid: number
  /** Empty for a group, like `shell`. */
  readonly home: string
  readonly shell: string
  /** The entry as /etc/passwd or /etc/group would have it. */
  readonly line: string
}

const GETENT_NOT_FOUND = 2
const WELL_FORMED = { passwd: /^\w[^:]*:[^:]*:\d+:\d+:/, group: /^\w[^:]*:[^:]*:\d+:/ }

/** A user or group, from whichever name service has it. As for `getent`, a key that is all digits is an id. */
export async function lookUpAccount(kind: AccountKind, key: string): Promise<AccountEntry | undefined> {
  if (key === '' || key.includes('\0')) return undefined
  return lookUpLocally(kind, key) ?? (await askNameServices(kind, [key]))[0]
}

/** Asks `getent`, so that LDAP and the like count too. With no keys, it gives all that the services list. */
export async function askNameServices(
  kind: AccountKind,
  keys: readonly string[],
  timeoutMs?: number,
): Promise<AccountEntry[]> {
  const { status, stdout } = await runProgram(['getent', kind, '--', ...keys], { timeoutMs })
  if (status !== 0 && status !== GETENT_NOT_FOUND)
    throw new BrineError('unavailable', `cannot look up accounts: getent ${kind} ended with status ${status}`)
  return Array.from(stdout.toString().match(/[^\n]+/g) ?? [], (line) => entryOf(kind, line))
}

/** The lines of /etc/passwd or /etc/group. */
export function localAccountLines(kind: AccountKind, etc = '/etc'): string[] {
  return ifPresent(() => readFileSync(`${etc}/${kind}`, 'utf8').split('\n')) ?? []
}

/** Spares starting `getent` where the C library would answer from the local file and ask no further. */
export function lookUpLocally(kind: AccountKind, key: string, etc = '/etc'): AccountEntry | undefined {
  if (!localFileComesFirst(kind, etc)) return undefined
  const field = /^\d+$/.test(key) ? 2 : 0
  const line = localAccountLines(kind, etc).find((each) => each.split(':', 3)[field]?.trim() === key)
  return line !== undefined && WELL_FORMED[kind].test(line) ? entryOf(kind, line) : undefined
}

/** An action in brackets, such as `[SUCCESS=continue]`, may pass over what the file says. */
function localFileComesFirst(kind: AccountKind, etc: string): boolean {
  const lines = ifPresent(() => readFileSync(`${etc}/nsswitch.conf`, 'utf8').split('\n')) ?? []
  const rules = lines.filter((line) => line.trimStart().startsWith(kind))
  return rules.length > 0 && rules.every((rule) => /^\s*\w+:\s*files(?:\s*$|\s+[^\s[])/.test(rule))
}

function entryOf(kind: AccountKind, line: string): AccountEntry {
  const [name = '', , id, gid, , home = '', shell = ''] = line.split(':')
  return { name, id: Number(id), gid: Number(kind === 'passwd' ? gid : id), home, shell, line }
}
