import { join as shellLine } from 'shlex'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { timestamp } from '../../shared/base/text/words.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { isMinionId } from '../../shared/protocol/names.ts'
import { fingerprint } from '../../shared/system/crypto/keys.ts'
import type { MasterOptions } from '../core/config.ts'
import { joinArguments, masterAddresses, tokenNameOf } from '../core/keys/join-command.ts'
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
  const masters = masterAddresses(address, options, (others) =>
    process.stderr.write(`This master is also at ${others}; --address chooses another.\n`),
  )
  const expiresAt = Date.now() + Math.round(ttl * 1000)
  const { token, masterKey } = await ask('addJoinToken', { ids, uses, expiresAt })
  const finger = fingerprint(masterKey)
  const args = joinArguments(masters, finger, options, isMinionId(ids) ? ids : undefined)
  const command = `echo ${token} | ${shellLine(['brine-minion', ...args])}`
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
  const name = tokenNameOf(given)
  if (await ask('revokeJoinToken', { name })) {
    process.stdout.write(`Token ${name} revoked.\n`)
    return Exit.success
  }
  process.stderr.write('There is no such token. See brine-key --list-tokens.\n')
  return Exit.noMatch
}
