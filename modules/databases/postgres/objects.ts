import { type Args, optional } from '../../../shared/data/params/params.ts'
import { flag, mapOf, text } from '../../../shared/data/params/types.ts'
import { clause, field, type Query, type Row } from '../sql.ts'
import { identifier, literal } from './quote.ts'

/** What the catalogs say of each kind of object, under the labels that Salt's listings use. */
const LISTINGS = {
  ROLE: 'SELECT rolname AS name FROM pg_roles',
  DATABASE: `
    SELECT datname AS name, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
      datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
    FROM pg_database JOIN pg_tablespace ON pg_tablespace.oid = dattablespace`,
  SCHEMA: 'SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace',
  TABLESPACE: `
    SELECT spcname AS name, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
      pg_tablespace_location(oid) AS "Location"
    FROM pg_tablespace`,
  EXTENSION: `
    SELECT extname AS name, extversion, nspname AS schema_name
    FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace`,
}

export type ObjectKind = keyof typeof LISTINGS

export async function listObjects(query: Query, kind: ObjectKind): Promise<Map<string, Map<string, string>>> {
  const details = (row: Row) =>
    [...row.keys()].filter((key) => key !== 'name').map((key) => [key, field(row, key)] as const)
  return new Map((await query(LISTINGS[kind])).map((row) => [field(row, 'name'), new Map(details(row))]))
}

export async function findObject(query: Query, kind: ObjectKind, name: string): Promise<Row | undefined> {
  return (await query(`SELECT * FROM (${LISTINGS[kind]}) listing WHERE name = ${literal(name)}`))[0]
}

export function dropObject(kind: ObjectKind, name: string, cascade = false): string[] {
  return [`DROP ${kind} ${identifier(name)}${cascade ? ' CASCADE' : ''}`]
}

export const OWNER = { owner: optional(text, 'The role that owns it.') }

export const DATABASE_OPTIONS = {
  tablespace: optional(text, 'Its default tablespace.'),
  encoding: optional(text, 'Its encoding, which cannot be changed later.'),
  lc_collate: optional(text, 'Its sort order, which cannot be changed later.'),
  lc_ctype: optional(text, 'Its character classes, which cannot be changed later.'),
  ...OWNER,
  template: optional(text, 'The database to copy when creating it.'),
}

export const OWNER_RECURSE = {
  owner_recurse: optional(flag, 'When the owner changes, also hand over its schemas, tables, sequences and routines.'),
}

export function createDatabase(name: string, options: Args<typeof DATABASE_OPTIONS>): string[] {
  const clauses = [
    clause('OWNER', options.owner, identifier),
    clause('TEMPLATE', options.template, identifier),
    clause('ENCODING', options.encoding, literal),
    clause('LC_COLLATE', options.lc_collate, literal),
    clause('LC_CTYPE', options.lc_ctype, literal),
    clause('TABLESPACE', options.tablespace, identifier),
  ]
  return [`CREATE DATABASE ${identifier(name)}${clauses.join('')}`]
}

export function alterObject(
  kind: ObjectKind,
  name: string,
  changes: { owner?: string; tablespace?: string },
): string[] {
  return [clause('OWNER TO', changes.owner, identifier), clause('SET TABLESPACE', changes.tablespace, identifier)]
    .filter((change) => change !== '')
    .map((change) => `ALTER ${kind} ${identifier(name)}${change}`)
}

/** `REASSIGN OWNED` will not do: it also takes the old owner's other databases. Ask in the database itself. */
export async function handOverContents(query: Query, owner: string): Promise<string[]> {
  const rows = await query(`
    WITH own AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
    SELECT 'SCHEMA ' || quote_ident(nspname) AS object FROM own
    UNION ALL SELECT 'TABLE ' || oid::regclass FROM pg_class c
      WHERE relnamespace IN (SELECT oid FROM own) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND NOT EXISTS (
        SELECT FROM pg_depend WHERE objid = c.oid AND c.relkind = 'S' AND deptype IN ('a', 'i'))
    UNION ALL SELECT 'ROUTINE ' || oid::regprocedure FROM pg_proc WHERE pronamespace IN (SELECT oid FROM own)`)
  return ['BEGIN', ...rows.map((row) => `ALTER ${field(row, 'object')} OWNER TO ${identifier(owner)}`), 'COMMIT']
}

export function createSchema(name: string, owner: string | undefined): string[] {
  return [`CREATE SCHEMA ${identifier(name)}${clause('AUTHORIZATION', owner, identifier)}`]
}

export const TABLESPACE_OPTIONS = {
  options: optional(mapOf(text), 'Settings such as `seq_page_cost`.'),
  ...OWNER,
}

export function createTablespace(name: string, location: string, { owner, options }: Args<typeof TABLESPACE_OPTIONS>) {
  const settings = options?.size ? ` WITH (${assignments(options)})` : ''
  return [
    `CREATE TABLESPACE ${identifier(name)}${clause('OWNER', owner, identifier)} LOCATION ${literal(location)}${settings}`,
  ]
}

export function setTablespaceOptions(name: string, options: ReadonlyMap<string, string>): string[] {
  return options.size === 0 ? [] : [`ALTER TABLESPACE ${identifier(name)} SET (${assignments(options)})`]
}

function assignments(options: ReadonlyMap<string, string>): string {
  return Array.from(options, ([key, value]) => `${identifier(key)} = ${literal(value)}`).join(', ')
}

export const EXTENSION_OPTIONS = {
  if_not_exists: optional(flag, 'Has no effect: an extension that exists is never created again.'),
  schema: optional(text, 'The schema for its objects.'),
  ext_version: optional(text, 'Its version.'),
}

export const EXTENSION_REMOVAL = {
  if_exists: optional(flag, 'Has no effect: an extension that does not exist is never dropped.'),
  restrict: optional(flag, 'Refuse if other objects depend on it, which is the default.'),
  cascade: optional(flag, 'Also drop the objects that depend on it.'),
}

/** Empty if the extension is as wanted. */
export function extensionStatements(name: string, current: Row | undefined, wanted: Args<typeof EXTENSION_OPTIONS>) {
  const { schema, ext_version } = wanted
  if (current === undefined)
    return [
      `CREATE EXTENSION ${identifier(name)}${clause('SCHEMA', schema, identifier)}${clause('VERSION', ext_version, literal)}`,
    ]
  return [
    schema === current.get('schema_name') ? '' : clause('SET SCHEMA', schema, identifier),
    ext_version === current.get('extversion') ? '' : clause('UPDATE TO', ext_version, literal),
  ]
    .filter((change) => change !== '')
    .map((change) => `ALTER EXTENSION ${identifier(name)}${change}`)
}
