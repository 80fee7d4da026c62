import { type Args, type Params, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Tuple } from '../../../shared/data/values/value.ts'
import { defineFunction } from '../../api/function.ts'
import type { Query } from '../sql.ts'
import { CONNECTION, type Connection, mysql, UNSUPPORTED } from './backend.ts'
import { DATABASE, dropDatabase, findDatabase, saveDatabase } from './databases.ts'
import {
  covers,
  GRANT,
  grantStatements,
  heldOn,
  revokeStatements,
  SSL_OPTION,
  showGrants,
  wantedPrivileges,
} from './grants.ts'
import { identifier } from './quote.ts'
import { describeOutcome, runQuery } from './run-query.ts'
import { CREDENTIALS, dropUser, findUser, HOST, hasCredentials, saveUser } from './users.ts'

function declare<P extends Params>(name: string, summary: string, params: P) {
  return { name: `mysql.${name}`, summary, params: { ...params, ...CONNECTION }, unsupported: UNSUPPORTED } as const
}

type Step<P extends Params, Result> = (args: Args<P & typeof CONNECTION>, query: Query) => Result | Promise<Result>

function reading<P extends Params>(name: string, summary: string, params: P, answer: Step<P, Plain>) {
  return defineFunction({
    ...declare(name, summary, params),
    effect: 'reads',
    run: (args, context) => answer(args, context.use(mysql).read.at(args as Connection)),
  })
}

/** A function that runs some statements and returns true. */
function writing<P extends Params>(name: string, summary: string, params: P, statements: Step<P, string[]>) {
  return defineFunction({
    ...declare(name, summary, params),
    effect: 'writes',
    async run(args, context) {
      const { read, write } = context.use(mysql)
      const connection = args as Connection
      await write.execute(connection, await statements(args, read.at(connection)))
      return true
    },
  })
}

async function column(ask: Query, sql: string): Promise<(string | null)[]> {
  return (await ask(sql)).flatMap((row) => [...row.values()])
}

const NAME = { name: DATABASE.name }
const USER = { user: GRANT.user, ...HOST }

export const query = defineFunction({
  ...declare('query', 'Run SQL, and give the rows that it returned or the number that it changed.', {
    database: DATABASE.name,
    query: required(text, 'The SQL.'),
  }),
  effect: 'writes',
  examples: ["mysql.query shop 'SELECT id FROM orders'"],
  async run(args, context) {
    const connection = { ...args, connection_db: args.database }
    const outcome = await runQuery((sql) => context.use(mysql).write.script(connection, sql), args.query)
    return describeOutcome(outcome, (row) => new Tuple([...row.values()]))
  },
})

export const version = reading('version', "Give the server's version.", {}, async (_args, ask) =>
  (await column(ask, 'SELECT VERSION()')).join(''),
)

export const dbList = reading('db_list', 'List the databases.', {}, (_args, ask) => column(ask, 'SHOW DATABASES'))
export const dbExists = reading(
  'db_exists',
  'Tell whether a database exists.',
  NAME,
  async ({ name }, ask) => (await findDatabase(ask, name)) !== undefined,
)
export const dbGet = reading(
  'db_get',
  "Give a database's character set and collation.",
  NAME,
  async ({ name }, ask) => (await findDatabase(ask, name)) ?? {},
)
export const dbTables = reading(
  'db_tables',
  "List a database's tables, or give False if it does not exist.",
  NAME,
  async ({ name }, ask) =>
    (await findDatabase(ask, name)) ? column(ask, `SHOW TABLES FROM ${identifier(name)}`) : false,
)
export const dbCreate = writing('db_create', 'Create a database.', DATABASE, (args) => saveDatabase('CREATE', args))
export const alterDb = writing('alter_db', "Change a database's character set or collation.", DATABASE, (args) =>
  saveDatabase('ALTER', args),
)
export const dbRemove = writing('db_remove', 'Drop a database.', NAME, ({ name }) => dropDatabase(name))

export const userList = reading('user_list', 'List the users.', {}, (_args, ask) =>
  ask('SELECT User, Host FROM mysql.user'),
)
export const userExists = reading(
  'user_exists',
  'Tell whether a user exists, with the password if one is given.',
  { ...USER, ...CREDENTIALS },
  async (args, ask) => {
    const stored = await findUser(ask, args.user, args.host)
    const checked = args.password || args.password_hash || args.unix_socket
    return stored !== undefined && (!checked || (await hasCredentials(ask, stored, args)) === true)
  },
)
export const userCreate = writing('user_create', 'Create a user.', { ...USER, ...CREDENTIALS }, (args, ask) =>
  saveUser(ask, 'CREATE', args.user, args.host, args),
)
export const userChpass = writing(
  'user_chpass',
  "Change a user's password.",
  { ...USER, ...CREDENTIALS },
  (args, ask) => saveUser(ask, 'ALTER', args.user, args.host, args),
)
export const userRemove = writing('user_remove', 'Drop a user.', USER, ({ user, host }) => dropUser(user, host))

export const userGrants = reading(
  'user_grants',
  "List a user's grants, or give False if there is no such user.",
  USER,
  async ({ user, host }, ask) =>
    (await showGrants(ask, user, host))?.map((line) => line.replace(/ IDENTIFIED .*?(?= REQUIRE | WITH |$)/, '')) ??
    false,
)
export const grantExists = reading(
  'grant_exists',
  'Tell whether a user has these privileges.',
  GRANT,
  async (args, ask) => {
    const lines = await showGrants(ask, args.user, args.host)
    return lines !== undefined && wantedPrivileges(args).every((privilege) => covers(heldOn(lines, args), privilege))
  },
)
export const grantAdd = writing('grant_add', 'Grant privileges.', { ...GRANT, ...SSL_OPTION }, (args) =>
  grantStatements(args),
)
export const grantRevoke = writing('grant_revoke', 'Revoke privileges.', GRANT, (args) =>
  revokeStatements(args, wantedPrivileges(args)),
)
