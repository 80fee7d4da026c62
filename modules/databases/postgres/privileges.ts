import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { commaSeparated } from '../params.ts'
import { field, type Query, type Row } from '../sql.ts'
import { identifier, literal } from './quote.ts'

const PRIVILEGES_BY_TYPE = {
  table: ['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'REFERENCES', 'TRIGGER', 'MAINTAIN'],
  sequence: ['USAGE', 'SELECT', 'UPDATE'],
  schema: ['CREATE', 'USAGE'],
  tablespace: ['CREATE'],
  language: ['USAGE'],
  database: ['CREATE', 'CONNECT', 'TEMPORARY'],
  function: ['EXECUTE'],
  group: ['MEMBER'],
}

/** As `server_version_num` has it. */
const MAINTAIN_SINCE = 170000

export const PRIVILEGE_PARAMS = {
  name: required(text, 'The role, or `public` for everyone.'),
  object_name: required(text, 'The object. `ALL` means every table or sequence of the schema.'),
  object_type: required(
    oneOf('table', 'sequence', 'schema', 'tablespace', 'language', 'database', 'function', 'group'),
    'The kind of object.',
  ),
  privileges: optional(commaSeparated, 'Such as `SELECT` or `ALL`. None for a group.'),
  grant_option: defaulted(flag, false, 'Whether the role may pass them on.'),
  prepend: defaulted(text, 'public', 'The schema of a table or sequence.'),
}

type Grant = Args<typeof PRIVILEGE_PARAMS>

/** The statements that would give the role these privileges; none if it has them. Undefined if there is no such object. */
export async function grantStatements(query: Query, grant: Grant): Promise<string[] | undefined> {
  const wanted = await privilegesOf(query, grant)
  const objects = await heldByObject(query, grant)
  if (objects.size === 0 && grant.object_name !== 'ALL') return undefined
  const has = (held: readonly Row[], privilege: string) =>
    held.some((row) => row.get('privilege') === privilege && (!grant.grant_option || row.get('grantable') === 't'))
  const option = grant.grant_option ? ` WITH ${grant.object_type === 'group' ? 'ADMIN' : 'GRANT'} OPTION` : ''
  return [...objects]
    .filter(([, held]) => !wanted.every((privilege) => has(held, privilege)))
    .map(([object]) => `GRANT ${what(grant, wanted, object)} TO ${identifier(grant.name)}${option}`)
}

/** The statements that would take these privileges from the role; none if it has none of them. */
export async function revokeStatements(query: Query, grant: Grant): Promise<string[]> {
  const unwanted = await privilegesOf(query, grant)
  return [...(await heldByObject(query, grant))]
    .filter(([, held]) => held.some((row) => unwanted.includes(field(row, 'privilege'))))
    .map(([object]) => `REVOKE ${what(grant, unwanted, object)} FROM ${identifier(grant.name)}`)
}

function what(grant: Grant, privileges: readonly string[], object: string): string {
  if (grant.object_type === 'group') return object
  return `${isAll(grant) ? 'ALL' : privileges.join(', ')} ON ${grant.object_type.toUpperCase()} ${object}`
}

function isAll({ privileges = [] }: Grant): boolean {
  return privileges.some((privilege) => /^all( privileges)?$/i.test(privilege))
}

async function knownPrivileges(query: Query, type: Grant['object_type']): Promise<readonly string[]> {
  const all = PRIVILEGES_BY_TYPE[type]
  if (type !== 'table') return all
  const [server] = await query("SELECT current_setting('server_version_num') AS version")
  return all.filter((privilege) => privilege !== 'MAINTAIN' || Number(field(server, 'version')) >= MAINTAIN_SINCE)
}

async function privilegesOf(query: Query, grant: Grant): Promise<readonly string[]> {
  const known = await knownPrivileges(query, grant.object_type)
  if (grant.object_type === 'group' || isAll(grant)) return known
  const named = (grant.privileges ?? []).map((privilege) => privilege.toUpperCase().replace(/^TEMP$/, 'TEMPORARY'))
  if (named.length === 0 || !named.every((privilege) => known.includes(privilege)))
    throw new BrineError('invalid', `privileges on a ${grant.object_type} must be ALL, or some of ${known.join(', ')}`)
  return named
}

/** What was granted to the role itself, by each object's name in SQL. */
async function heldByObject(query: Query, grant: Grant): Promise<Map<string, Row[]>> {
  const role = grant.name === 'public' ? '0' : `(SELECT oid FROM pg_roles WHERE rolname = ${literal(grant.name)})`
  const sql =
    grant.object_type === 'group'
      ? `SELECT quote_ident(rolname) AS object, CASE WHEN member IS NOT NULL THEN 'MEMBER' END AS privilege,
           admin_option AS grantable
         FROM pg_roles r LEFT JOIN pg_auth_members ON roleid = r.oid AND member = ${role}
         WHERE rolname = ${literal(grant.object_name)}`
      : `SELECT object, privilege_type AS privilege, is_grantable AS grantable
         FROM (SELECT ${objectSource(grant.object_type, grant)}) objects (object, acl, kind, owner)
         LEFT JOIN LATERAL aclexplode(NULLIF(COALESCE(acl, acldefault(kind::"char", owner)), '{}')) ON grantee = ${role}`
  const held = new Map<string, Row[]>()
  for (const row of await query(sql)) appendTo(held, field(row, 'object'), row)
  return held
}

/** Selects the name in SQL, the access list, the letter for `acldefault`, and the owner. */
function objectSource(type: Exclude<Grant['object_type'], 'group'>, { object_name, prepend }: Grant): string {
  const name = literal(object_name)
  const relations = (letter: string, kinds: string) => `
    c.oid::regclass::text, relacl, '${letter}', relowner FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = ${literal(prepend)} AND relkind IN (${kinds})${object_name === 'ALL' ? '' : ` AND relname = ${name}`}`
  const simple = (catalog: string, prefix: string, letter: string, owner = `${prefix}owner`) =>
    `quote_ident(${prefix}name), ${prefix}acl, '${letter}', ${owner} FROM ${catalog} WHERE ${prefix}name = ${name}`
  const lookUp = object_name.includes('(') ? 'to_regprocedure' : 'to_regproc'
  return {
    table: relations('r', "'r', 'p', 'v', 'm', 'f'"),
    sequence: relations('s', "'S'"),
    schema: simple('pg_namespace', 'nsp', 'n'),
    tablespace: simple('pg_tablespace', 'spc', 't'),
    language: simple('pg_language', 'lan', 'l'),
    database: simple('pg_database', 'dat', 'd', 'datdba'),
    function: `oid::regprocedure::text, proacl, 'f', proowner FROM pg_proc WHERE oid = ${lookUp}(${name})`,
  }[type]
}
