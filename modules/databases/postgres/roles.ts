import { type Args, optional } from '../../../shared/data/params/params.ts'
import { either, flag, oneOf, text, type ValueType } from '../../../shared/data/params/types.ts'
import { commaSeparated } from '../params.ts'
import { clause, field, type Query, type Row } from '../sql.ts'
import { matchesStored, type Scheme, storedForm } from './passwords.ts'
import { identifier, literal } from './quote.ts'

export const ROLE_OPTIONS = {
  createdb: optional(flag, 'Whether it may create databases.'),
  createroles: optional(flag, 'Whether it may create roles.'),
  encrypted: optional(
    either(oneOf('md5', 'scram-sha-256'), flag),
    "How the password is hashed. True means md5; by default, the server's choice.",
  ),
  superuser: optional(flag, 'Whether it is a superuser.'),
  replication: optional(flag, 'Whether it may start replication.'),
  inherit: optional(flag, 'Whether it has the privileges of its groups.'),
  login: optional(flag, 'Whether it may log in. A new user may, and a new group may not.'),
  valid_until: optional(text, 'When the password expires.'),
  groups: optional(commaSeparated, 'Roles to make it a member of. It is removed from none.'),
}

export const passwordOrNone: ValueType<string | false> = {
  label: 'text, or false',
  read: (value) => (value === false ? false : text.read(value)),
}

type RoleOptions = Partial<Args<typeof ROLE_OPTIONS>> & { readonly password?: string | false }

/** Each switch by its argument: its keyword in SQL, its column, and its label in `postgres.user_list`. */
const SWITCHES = [
  ['superuser', 'SUPERUSER', 'rolsuper', 'superuser'],
  ['inherit', 'INHERIT', 'rolinherit', 'inherits privileges'],
  ['createroles', 'CREATEROLE', 'rolcreaterole', 'can create roles'],
  ['createdb', 'CREATEDB', 'rolcreatedb', 'can create databases'],
  ['login', 'LOGIN', 'rolcanlogin', 'can login'],
  ['replication', 'REPLICATION', 'rolreplication', 'replication'],
] as const

/** Only a superuser can see passwords. */
export function selectRoles(query: Query, { name, passwords }: { name?: string; passwords: boolean }): Promise<Row[]> {
  return query(`
    SELECT r.*, ${passwords ? '(SELECT rolpassword FROM pg_authid WHERE oid = r.oid)' : 'NULL'} AS stored,
      array_to_json(ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid)) AS groups
    FROM pg_roles r ${clause('WHERE rolname =', name, literal)} ORDER BY rolname`)
}

export function describeRole(role: Row) {
  return {
    ...Object.fromEntries(SWITCHES.map(([, , column, label]) => [label, role.get(column) === 't'])),
    'expiry time': role.get('rolvaliduntil'),
    'defaults variables': field(role, 'rolconfig'),
    password: role.get('stored') ?? undefined,
    groups: groupsOf(role),
  }
}

/** The part of `wanted` that the role does not have yet. */
export async function roleDifferences(query: Query, role: Row, wanted: RoleOptions): Promise<RoleOptions> {
  const switches = SWITCHES.filter(([option, , column]) => wanted[option] === (role.get(column) !== 't'))
  const { password, valid_until } = wanted
  const groups = wanted.groups?.filter((group) => !groupsOf(role).includes(group))
  return {
    ...Object.fromEntries(switches.map(([option]) => [option, wanted[option]])),
    ...(hasPassword(role, wanted) ? {} : { password }),
    ...(valid_until === undefined || (await expiresAt(query, role, valid_until)) ? {} : { valid_until }),
    ...(groups?.length ? { groups } : {}),
  }
}

function hasPassword(role: Row, wanted: RoleOptions): boolean {
  const { password } = wanted
  const stored = field(role, 'stored')
  if (password === false) return stored === ''
  return !password || matchesStored(field(role, 'rolname'), password, stored, schemeOf(wanted))
}

/** All or nothing: a missing group leaves no half-made role. */
export async function roleStatements(query: Query, verb: 'CREATE' | 'ALTER', name: string, options: RoleOptions) {
  const switches = SWITCHES.flatMap(([option, keyword]) =>
    options[option] === undefined ? [] : ` ${options[option] ? '' : 'NO'}${keyword}`,
  )
  const stored =
    options.password && storedForm(name, options.password, schemeOf(options) ?? (await serverScheme(query)))
  const password = stored === false ? ' PASSWORD NULL' : clause('PASSWORD', stored, literal)
  const settings = switches.join('') + password + clause('VALID UNTIL', options.valid_until, literal)
  return [
    'BEGIN',
    `${verb} ROLE ${identifier(name)}${settings}`,
    ...(options.groups ?? []).map((group) => `GRANT ${identifier(group)} TO ${identifier(name)}`),
    'COMMIT',
  ]
}

function groupsOf(role: Row): string[] {
  return JSON.parse(field(role, 'groups'))
}

function schemeOf({ encrypted }: RoleOptions): Scheme | undefined {
  return encrypted === true ? 'md5' : encrypted || undefined
}

async function serverScheme(query: Query): Promise<Scheme> {
  const [row] = await query("SELECT current_setting('password_encryption') AS scheme")
  return field(row, 'scheme') === 'scram-sha-256' ? 'scram-sha-256' : 'md5'
}

async function expiresAt(query: Query, role: Row, time: string): Promise<boolean> {
  const current = literal(role.get('rolvaliduntil') ?? 'infinity')
  const [row] = await query(`SELECT ${current}::timestamptz = ${literal(time)}::timestamptz AS same`)
  return field(row, 'same') === 't'
}
