import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import type { Query } from '../../sql.ts'
import { CONNECTION, DB_CONNECTION } from '../connection.ts'
import {
  alterObject,
  createDatabase,
  createSchema,
  createTablespace,
  DATABASE_OPTIONS,
  dropObject,
  EXTENSION_OPTIONS,
  EXTENSION_REMOVAL,
  extensionStatements,
  findObject,
  listObjects,
  type ObjectKind,
  OWNER,
  TABLESPACE_OPTIONS,
} from '../objects.ts'
import { reading, writing } from './define.ts'

const name = required(text, 'Its name.')
const dbname = required(text, 'The database that holds it.')
const NAMED = { name, ...CONNECTION }
const SCHEMA = { dbname, name, ...DB_CONNECTION }

const list = (kind: ObjectKind) => (_args: unknown, query: Query) => listObjects(query, kind)
const exists = (kind: ObjectKind) => async (args: { name: string }, query: Query) =>
  (await findObject(query, kind, args.name)) !== undefined
const drop = (kind: ObjectKind) => (args: { name: string }) => dropObject(kind, args.name)

export const dbList = reading('db_list', 'Describe every database.', CONNECTION, list('DATABASE'))
export const dbExists = reading('db_exists', 'Tell whether a database exists.', NAMED, exists('DATABASE'))
export const dbCreate = writing('db_create', 'Create a database.', { ...NAMED, ...DATABASE_OPTIONS }, (args) =>
  createDatabase(args.name, args),
)
export const dbAlter = writing(
  'db_alter',
  "Change a database's owner or tablespace.",
  { ...NAMED, tablespace: DATABASE_OPTIONS.tablespace, ...OWNER },
  (args) => alterObject('DATABASE', args.name, args),
)
export const dbRemove = writing('db_remove', 'Drop a database.', NAMED, drop('DATABASE'))

export const schemaList = reading(
  'schema_list',
  'Describe every schema of a database.',
  { dbname, ...DB_CONNECTION },
  list('SCHEMA'),
)
export const schemaExists = reading('schema_exists', 'Tell whether a schema exists.', SCHEMA, exists('SCHEMA'))
export const schemaCreate = writing(
  'schema_create',
  'Create a schema.',
  { dbname, name, ...OWNER, ...DB_CONNECTION },
  (args) => createSchema(args.name, args.owner),
)
export const schemaRemove = writing('schema_remove', 'Drop an empty schema.', SCHEMA, drop('SCHEMA'))

export const tablespaceList = reading('tablespace_list', 'Describe every tablespace.', CONNECTION, list('TABLESPACE'))
export const tablespaceExists = reading(
  'tablespace_exists',
  'Tell whether a tablespace exists.',
  NAMED,
  exists('TABLESPACE'),
)
export const tablespaceCreate = writing(
  'tablespace_create',
  'Create a tablespace.',
  { name, location: required(text, 'An empty folder that the server owns.'), ...TABLESPACE_OPTIONS, ...CONNECTION },
  (args) => createTablespace(args.name, args.location, args),
)
export const tablespaceRemove = writing('tablespace_remove', 'Drop an empty tablespace.', NAMED, drop('TABLESPACE'))

export const installedExtensions = reading(
  'installed_extensions',
  'Describe every installed extension.',
  CONNECTION,
  list('EXTENSION'),
)
export const isInstalledExtension = reading(
  'is_installed_extension',
  'Tell whether an extension is installed.',
  NAMED,
  exists('EXTENSION'),
)
export const createExtension = writing(
  'create_extension',
  'Install, update or move an extension.',
  { name, ...EXTENSION_OPTIONS, ...CONNECTION },
  async (args, query) => extensionStatements(args.name, await findObject(query, 'EXTENSION', args.name), args),
)
export const dropExtension = writing(
  'drop_extension',
  'Remove an extension.',
  { name, ...EXTENSION_REMOVAL, ...CONNECTION },
  async (args, query) =>
    (await findObject(query, 'EXTENSION', args.name)) ? dropObject('EXTENSION', args.name, args.cascade) : [],
)
