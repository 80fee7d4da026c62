// Whom a command acts as: the Unix account that runs it, or a user of `external_auth`.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import type { CommonFlags } from '../../shared/cli/program.ts'
import { ConfigError } from '../../shared/config/faults.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { MasterClient } from '../control/client/client.ts'
import { type MasterConfig, openMasterConfig } from '../core/config.ts'

export interface SignInFlags extends CommonFlags {
  readonly auth?: string
  readonly username?: string
  readonly password?: string
  readonly makeToken?: boolean
}

/** What a command reads of the master's configuration. */
export interface Reading {
  readonly overrides?: Dict
  /** The options that it needs, if they are few. */
  readonly needed?: readonly string[]
}

export type OperatorWork = (config: MasterConfig, master: MasterClient) => Promise<number>

/** `auth` is for `brine-key`, whose `-a` accepts a key. */
export function withSignInFlags(command: Command, auth = '-a, --auth <back-end>'): Command {
  return command
    .option(auth, 'sign in as a user of external_auth: ldap, pam or brine')
    .option('--username <name>', 'with --auth; asked for unless given')
    .option('--password <password>', 'with --auth; other users can see it, so rather let it be asked for or piped in')
    .option('-T, --make-token', 'with --auth: keep the login in ~/.brine_token, for later commands')
}

/** Runs `work` with a client for the master, and gives its exit status. */
export async function asOperator(command: Command, reading: Reading, work: OperatorWork): Promise<number> {
  const flags = command.opts<SignInFlags>()
  if (flags.auth === undefined && (flags.username ?? flags.password ?? flags.makeToken) !== undefined)
    command.error('error: --username, --password and --make-token need --auth')
  // This takes the arguments out of the list of processes, where they would stay for as long as the job runs.
  if (flags.password !== undefined) process.title = command.name()
  // Not `homedir`, which throws for a uid that has no account.
  const tokenFile = join(process.env.HOME || '/', '.brine_token')
  if (flags.auth !== undefined || existsSync(tokenFile)) {
    const status = await (await import('./sign-in.ts')).asSignedInUser(flags, tokenFile, reading.overrides, work)
    if (status !== undefined) return status
  }
  const config = await openMasterConfig(flags.configDir, reading.overrides, reading.needed).catch(async (error) => {
    if (!(error instanceof ConfigError) || error.faults.some((fault) => fault.error.code !== 'denied')) throw error
    const readable = await (await import('./sign-in.ts')).openReadableConfig(flags.configDir, reading.overrides)
    if (new MasterClient(readable.paths).isRestricted) return readable
    throw error
  })
  return work(config, new MasterClient(config.paths))
}
