import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, either, flag, listOf, mapOf, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Query } from '../sql.ts'
import { account, identifier, literal } from './quote.ts'
import { findUser, HOST } from './users.ts'

export const GRANT = {
  grant: required(text, 'Privileges with commas between them, such as `select, insert` or `all privileges`.'),
  database: required(text, '`database.table`, where either part may be `*`.'),
  user: required(text, 'The user.'),
  ...HOST,
  grant_option: defaulted(flag, false, 'Whether the user may pass the privileges on.'),
  escape: defaulted(flag, true, 'False lets `_` in a database name match any character.'),
}

export const SSL_OPTION = {
  ssl_option: optional(
    either(listOf(mapOf(anything)), flag),
    'What the connection must have: `SSL`, `X509`, `CIPHER`, `ISSUER` or `SUBJECT`, each as a dict.',
  ),
}

export type Grant = Args<typeof GRANT>

const ALL = 'ALL PRIVILEGES'
const GRANT_OPTION = 'GRANT OPTION'
/** Names that MariaDB accepts but reports otherwise. */
const REPORTED_AS = new Map([
  ['REPLICATION CLIENT', 'BINLOG MONITOR'],
  ['REPLICATION REPLICA', 'REPLICATION SLAVE'],
  ['REPLICA MONITOR', 'SLAVE MONITOR'],
])
/** MySQL 8 spells out a global ALL. Nobody has all of these by chance. */
const SIGNS_OF_ALL = ['SUPER', 'SHUTDOWN', 'FILE', 'CREATE TABLESPACE', 'CREATE ROLE', 'DROP ROLE', 'TRIGGER', 'EVENT']

/** The lines of `SHOW GRANTS`; undefined if there is no such user. */
export async function showGrants(query: Query, user: string, host: string): Promise<string[] | undefined> {
  if ((await findUser(query, user, host)) === undefined) return undefined
  return (await query(`SHOW GRANTS FOR ${account(user, host)}`)).map((row) => [...row.values()].join(''))
}

/** What the lines grant on exactly this grant's target. */
export function heldOn(lines: readonly string[], grant: Grant): string[] {
  const marker = ` ON ${target(grant)} TO `
  return lines.flatMap((line) => {
    // With ANSI_QUOTES, the server writes names in double quotes.
    const at = Math.max(line.indexOf(marker), line.indexOf(marker.replaceAll('`', '"')))
    if (at < 0 || !line.startsWith('GRANT ')) return []
    return [
      ...parsePrivileges(line.slice('GRANT '.length, at)),
      ...(/ WITH GRANT OPTION\b/.test(line) ? [GRANT_OPTION] : []),
    ]
  })
}

export function wantedPrivileges(grant: Grant): string[] {
  return [...parsePrivileges(grant.grant), ...(grant.grant_option ? [GRANT_OPTION] : [])]
}

export function covers(held: readonly string[], privilege: string): boolean {
  const reported = (name: string) => REPORTED_AS.get(name) ?? name
  if (privilege === 'USAGE' || held.map(reported).includes(reported(privilege))) return true
  return privilege !== GRANT_OPTION && (held.includes(ALL) || SIGNS_OF_ALL.every((sign) => held.includes(sign)))
}

/** What is in both lists, where either may say ALL. */
export function overlap(held: readonly string[], named: readonly string[]): string[] {
  const [narrow, wide] = held.includes(ALL) ? [named, held] : [held, named]
  return narrow.filter((privilege) => covers(wide, privilege))
}

export function grantStatements(grant: Grant & Args<typeof SSL_OPTION>): string[] {
  const user = account(grant.user, grant.host)
  const wanted = wantedPrivileges(grant)
  const privileges = wanted.filter((privilege) => privilege !== GRANT_OPTION).join(', ') || 'USAGE'
  const requirements = Array.isArray(grant.ssl_option)
    ? grant.ssl_option.flatMap((each) => [...each].flatMap(requirement))
    : []
  return [
    ...(requirements.length > 0 ? [`ALTER USER ${user} REQUIRE ${requirements.join(' AND ')}`] : []),
    `GRANT ${privileges} ON ${target(grant)} TO ${user}${wanted.includes(GRANT_OPTION) ? ' WITH GRANT OPTION' : ''}`,
  ]
}

/** One statement each, since ALL may not be listed with others. */
export function revokeStatements(grant: Grant, privileges: readonly string[]): string[] {
  return privileges
    .filter((privilege) => privilege !== 'USAGE')
    .map((privilege) => `REVOKE ${privilege} ON ${target(grant)} FROM ${account(grant.user, grant.host)}`)
}

function requirement([key, value]: [string, Value]): string[] {
  const option = key.trim().toUpperCase()
  if (['CIPHER', 'ISSUER', 'SUBJECT'].includes(option)) return [`${option} ${literal(str(value))}`]
  if (['SSL', 'X509'].includes(option)) return isTruthy(value) ? [option] : []
  throw new BrineError('invalid', `Invalid SSL option: '${key}'`)
}

/** In capitals, with one entry for each column: `SELECT (a, b)` gives two. */
export function parsePrivileges(list: string): string[] {
  return list.split(/,(?![^(]*\))/).flatMap((item) => {
    const [, words, columns] = /^\s*([a-z_]+(?:\s+[a-z_]+)*)\s*(?:\(([^()]+)\)\s*)?$/i.exec(item) ?? []
    const name = words?.toUpperCase().replace(/\s+/g, ' ').replace(/^ALL$/, ALL)
    if (name === undefined || /\b(ON|TO|FROM)\b/.test(name))
      throw new BrineError('invalid', `'${item.trim()}' is not a privilege`)
    return (
      columns?.split(',').map((column) => `${name} (${identifier(unquote(column.trim()).toLowerCase())})`) ?? [name]
    )
  })
}

/** As `SHOW GRANTS` writes it. */
function target({ database, escape: escaped }: Grant): string {
  const [, schema, table] = /^(.+)\.([^.]+)$/s.exec(database) ?? []
  if (schema === undefined || table === undefined)
    throw new BrineError('invalid', `the database of a grant must be written as 'database.table' or 'database.*'`)
  const pattern = escaped && table === '*' ? schema.replaceAll('_', '\\_') : schema
  return [pattern, table].map((part) => (part === '*' ? part : identifier(escaped ? part : unquote(part)))).join('.')
}

function unquote(name: string): string {
  return /^(`.*`|".*")$/s.test(name) ? name.slice(1, -1).replaceAll('``', '`') : name
}
