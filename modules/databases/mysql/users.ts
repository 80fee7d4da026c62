import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { field, type Query } from '../sql.ts'
import { checksPasswords, isHashOf, NATIVE, nativeHash, pluginOfHash } from './hashes.ts'
import { account, identifier, literal } from './quote.ts'

export const HOST = { host: defaulted(text, 'localhost', 'Where the user connects from.') }

export const CREDENTIALS = {
  password: optional(text, 'The password.'),
  password_hash: optional(text, 'The password as the server stores it.'),
  allow_passwordless: defaulted(flag, false, 'Allow the user to have no password.'),
  unix_socket: defaulted(flag, false, 'Let the system account of the same name log in, with no password.'),
  password_column: optional(text, 'Has no effect: Brine asks the server where passwords are kept.'),
  auth_plugin: optional(
    text,
    "The plugin that checks the password. By default the account's own, or else the server's default.",
  ),
}

type Credentials = Args<typeof CREDENTIALS>

interface StoredUser {
  readonly plugin: string
  readonly hash: string
}

export async function findUser(query: Query, user: string, host: string): Promise<StoredUser | undefined> {
  // A salted hash holds control characters.
  const [row] = await query(
    `SELECT u.*, HEX(authentication_string) AS hex FROM mysql.user u WHERE User = ${literal(user)} AND Host = LOWER(${literal(host)})`,
  )
  return (
    row && {
      plugin: field(row, 'plugin') || NATIVE,
      hash: Buffer.from(field(row, 'hex'), 'hex').toString() || field(row, 'Password'),
    }
  )
}

/** Undefined where only logging in can tell, because Brine cannot read the plugin's hashes. */
export async function hasCredentials(
  query: Query,
  stored: StoredUser,
  wanted: Credentials,
): Promise<boolean | undefined> {
  const { plugin, hash } = stored
  if (bySocket(wanted)) return plugin.endsWith('_socket')
  if (plugin !== (await choosePlugin(query, stored, wanted))) return false
  return wanted.password ? isHashOf(wanted.password, plugin, hash) : hash === (wanted.password_hash ?? '')
}

/** An account does not keep a plugin that takes no password, or one that the server no longer loads. */
async function choosePlugin(query: Query, stored: StoredUser | undefined, wanted: Credentials): Promise<string> {
  const implied = wanted.auth_plugin || (wanted.password ? undefined : pluginOfHash(wanted.password_hash ?? ''))
  if (implied !== undefined) return implied
  if (stored !== undefined && checksPasswords(stored.plugin) && (await isLoaded(query, stored.plugin)))
    return stored.plugin
  return defaultPlugin(query)
}

async function isLoaded(query: Query, plugin: string): Promise<boolean> {
  const sql = `SELECT 1 FROM information_schema.plugins WHERE plugin_name = ${literal(plugin)} AND plugin_status = 'ACTIVE'`
  return (await query(sql)).length > 0
}

/** MySQL has had one variable for it, then both, and since 8.4 only the policy. MariaDB has neither. */
async function defaultPlugin(query: Query): Promise<string> {
  const rows = await query(
    "SHOW VARIABLES WHERE Variable_name IN ('authentication_policy', 'default_authentication_plugin')",
  )
  const variables = new Map(rows.map((row) => [field(row, 'Variable_name'), field(row, 'Value')]))
  const policy = variables.get('authentication_policy')
  const firstFactor = /^\s*(?:\*\s*:\s*)?(\w+)/.exec(policy ?? '')?.[1]
  return (
    firstFactor ??
    variables.get('default_authentication_plugin') ??
    (policy === undefined ? NATIVE : 'caching_sha2_password')
  )
}

export function requireSomeCredential({ password, password_hash, allow_passwordless, unix_socket }: Credentials): void {
  if (!password && !password_hash && !allow_passwordless && !unix_socket)
    throw new BrineError(
      'invalid',
      'Either password or password_hash must be specified, unless allow_passwordless is True',
    )
}

export async function saveUser(
  query: Query,
  verb: 'CREATE' | 'ALTER',
  user: string,
  host: string,
  wanted: Credentials,
) {
  requireSomeCredential(wanted)
  const [server] = await query('SELECT VERSION() AS version')
  const plugin = await choosePlugin(query, verb === 'ALTER' ? await findUser(query, user, host) : undefined, wanted)
  const mariadb = field(server, 'version').includes('MariaDB')
  return [`${verb} USER ${account(user, host)} IDENTIFIED WITH ${method(wanted, plugin, mariadb)}`]
}

export function dropUser(user: string, host: string): string[] {
  return [`DROP USER ${account(user, host)}`]
}

function method(wanted: Credentials, plugin: string, mariadb: boolean): string {
  if (bySocket(wanted)) return mariadb ? 'unix_socket' : 'auth_socket'
  const { password, password_hash = '' } = wanted
  const name = identifier(plugin)
  if (!password) return `${name} AS ${literal(password_hash)}`
  if (plugin === NATIVE) return `${name} AS ${literal(nativeHash(password))}`
  return mariadb ? `${name} AS PASSWORD(${literal(password)})` : `${name} BY ${literal(password)}`
}

function bySocket({ unix_socket, password, password_hash }: Credentials): boolean {
  return unix_socket && !password && !password_hash
}
