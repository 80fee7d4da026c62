import { createHash } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { field, type Query } from '../sql.ts'
import { account, identifier, literal } from './quote.ts'

const NATIVE = 'mysql_native_password'

export const HOST = { host: defaulted(text, 'localhost', 'Where the user connects from.') }

export const CREDENTIALS = {
  password: optional(text, 'The password.'),
  password_hash: optional(text, 'The password as the server stores it.'),
  allow_passwordless: defaulted(flag, false, 'Allow the user to have no password.'),
  unix_socket: defaulted(flag, false, 'Let the system account of the same name log in, with no password.'),
  password_column: optional(text, 'Has no effect: Brine asks the server where passwords are kept.'),
  auth_plugin: defaulted(text, NATIVE, 'The plugin that checks the password.'),
}

type Credentials = Args<typeof CREDENTIALS>

interface StoredUser {
  readonly plugin: string
  readonly hash: string
}

export async function findUser(query: Query, user: string, host: string): Promise<StoredUser | undefined> {
  const [row] = await query(`SELECT * FROM mysql.user WHERE User = ${literal(user)} AND Host = LOWER(${literal(host)})`)
  return (
    row && {
      plugin: field(row, 'plugin') || NATIVE,
      hash: field(row, 'authentication_string') || field(row, 'Password'),
    }
  )
}

/** Undefined where only logging in can tell, because the plugin's hashes are salted. */
export function hasCredentials({ plugin, hash }: StoredUser, wanted: Credentials): boolean | undefined {
  if (bySocket(wanted)) return plugin.endsWith('_socket')
  if (plugin !== wanted.auth_plugin) return false
  const wantedHash = hashOf(wanted)
  return wantedHash === undefined ? undefined : wantedHash === hash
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
  return [
    `${verb} USER ${account(user, host)} IDENTIFIED WITH ${method(wanted, field(server, 'version').includes('MariaDB'))}`,
  ]
}

export function dropUser(user: string, host: string): string[] {
  return [`DROP USER ${account(user, host)}`]
}

function method(wanted: Credentials, mariadb: boolean): string {
  if (bySocket(wanted)) return mariadb ? 'unix_socket' : 'auth_socket'
  const plugin = identifier(wanted.auth_plugin)
  const hash = hashOf(wanted)
  if (hash !== undefined) return `${plugin} AS ${literal(hash)}`
  const password = literal(wanted.password ?? '')
  return mariadb ? `${plugin} AS PASSWORD(${password})` : `${plugin} BY ${password}`
}

function bySocket({ unix_socket, password, password_hash }: Credentials): boolean {
  return unix_socket && !password && !password_hash
}

function hashOf({ password, password_hash, auth_plugin }: Credentials): string | undefined {
  if (!password) return password_hash ?? ''
  const sha1 = (data: string | Buffer) => createHash('sha1').update(data).digest()
  return auth_plugin === NATIVE ? `*${sha1(sha1(password)).toString('hex').toUpperCase()}` : undefined
}
