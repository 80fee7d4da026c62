import { isIPv6 } from 'node:net'
import { hostname, networkInterfaces } from 'node:os'
import { join as shellLine } from 'shlex'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { timestamp } from '../../shared/base/text/words.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { isMinionId, JOIN_TOKEN } from '../../shared/protocol/names.ts'
import { fingerprint } from '../../shared/system/crypto/keys.ts'
import type { MasterOptions } from '../core/config.ts'
import type { KeyClient } from './key-client.ts'

export interface JoinFlags {
  /** The ids that may use the token, or true for any. */
  readonly join?: string | true
  readonly address?: string
  readonly ttl?: number
  readonly uses?: number
}

const DEFAULT_TTL_SECONDS = 3600
const MAX_TTL_SECONDS = 365 * 86400
const ALL_INTERFACES = ['0.0.0.0', '::', '*']
const ADDRESS = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i

/** Only the command goes to standard output, so that a script can pass it on. */
export async function printJoinCommand(
  { join, address, ttl = DEFAULT_TTL_SECONDS, uses = 1 }: JoinFlags,
  options: MasterOptions,
  ask: KeyClient,
  printer: Printer,
): Promise<number> {
  if (ttl < 1 || ttl > MAX_TTL_SECONDS)
    throw new BrineError('invalid', `--ttl must be from 1 to ${MAX_TTL_SECONDS} seconds`)
  const ids = typeof join === 'string' ? join : '*'
  const masters = (address ?? ownAddress(options.interface)).split(',').map((host) => withPort(host, options.ret_port))
  const expiresAt = Date.now() + Math.round(ttl * 1000)
  const { token, masterKey } = await ask('addJoinToken', { ids, uses, expiresAt })
  const finger = fingerprint(masterKey)
  const command = `echo ${token} | ${shellLine([
    ...['brine-minion', '--join', masters.join(','), '--master-finger', finger],
    ...(options.publish_port === options.ret_port - 1 ? [] : ['--publish-port', String(options.publish_port)]),
    ...(isMinionId(ids) ? ['--id', ids] : []),
  ])}`
  const expires = timestamp(expiresAt)
  if (printer.format !== 'key') {
    printer.print(Dict.of({ command, masters, master_finger: finger, token, expires }))
    return Exit.success
  }
  const machines = uses === 1 ? 'one new minion' : `up to ${uses} new minions`
  process.stderr.write(`Run this as root on ${machines}, before ${expires}:\n`)
  process.stdout.write(`${command}\n`)
  return Exit.success
}

export async function listTokens(ask: KeyClient, printer: Printer): Promise<number> {
  const tokens = (await ask('joinTokens', {})).filter(({ uses }) => uses > 0)
  const rows = tokens.map(
    ({ name, ids, uses, expiresAt }) =>
      [name, Dict.of({ ids, uses_left: uses, expires: timestamp(expiresAt) })] as const,
  )
  printer.print(new Dict(rows))
  return Exit.success
}

/** Takes a token's name, or the whole token. */
export async function revokeToken(given: string, ask: KeyClient): Promise<number> {
  const name = JOIN_TOKEN.exec(given)?.[1] ?? given
  if (await ask('revokeJoinToken', { name })) {
    process.stdout.write(`Token ${name} revoked.\n`)
    return Exit.success
  }
  process.stderr.write('There is no such token. See brine-key --list-tokens.\n')
  return Exit.noMatch
}

/** An address rather than a name, because a new machine may not know this one's. */
function ownAddress(listening: string): string {
  if (!ALL_INTERFACES.includes(listening)) return listening
  const found = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family, scopeid }) => !internal && !scopeid && (family === 'IPv4' || listening === '::'))
    .map(({ address }) => address)
  if (found.length > 1)
    process.stderr.write(`This master is also at ${found.slice(1).join(', ')}; --address chooses another.\n`)
  return found[0] ?? hostname()
}

function withPort(host: string, port: number): string {
  const [, name, given = `:${port}`] = ADDRESS.exec(isIPv6(host) ? `[${host}]` : host) ?? []
  if (name === undefined) throw new BrineError('invalid', `--address must be a host or host:port, not '${host}'`)
  return name + given
}
