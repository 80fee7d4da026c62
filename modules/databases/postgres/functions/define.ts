import type { Args, Params } from '../../../../shared/data/params/params.ts'
import type { Plain } from '../../../../shared/data/values/convert.ts'
import { defineFunction } from '../../../api/function.ts'
import { which } from '../../../process/which.ts'
import type { Query } from '../../sql.ts'
import { type Connection, postgres } from '../backend.ts'
import { connectionOf, type DB_CONNECTION } from '../connection.ts'

/** Functions name their connection's arguments in one of two ways. */
function connection(args: Connection & Partial<Args<typeof DB_CONNECTION>> & { dbname?: string }): Connection {
  return 'db_user' in args ? connectionOf(args) : args
}

/** Formulas install the client if they find these functions missing, as they are in Salt without it. */
const usable = () => which('psql') !== undefined

/** Salt puts the connection's arguments in a different order in each of these. */
const MAX_POSITIONAL: Readonly<Record<string, number>> = {
  create_extension: 4,
  db_alter: 6,
  db_create: 6,
  group_create: 6,
  group_update: 6,
  has_privileges: 6,
  privileges_grant: 6,
  privileges_revoke: 4,
  user_create: 6,
  user_update: 6,
}

export function reading<P extends Params>(
  name: string,
  summary: string,
  params: P,
  answer: (args: Args<P>, query: Query) => Promise<Plain | undefined>,
) {
  return defineFunction({
    name: `postgres.${name}`,
    summary,
    params,
    maxPositional: MAX_POSITIONAL[name],
    usable,
    effect: 'reads',
    run: (args, context) => answer(args, context.use(postgres).read.at(connection(args))),
  })
}

/** A function that runs some statements and returns true. */
export function writing<P extends Params>(
  name: string,
  summary: string,
  params: P,
  statements: (args: Args<P>, query: Query) => Promise<string[]> | string[],
) {
  return defineFunction({
    name: `postgres.${name}`,
    summary,
    params,
    maxPositional: MAX_POSITIONAL[name],
    usable,
    effect: 'writes',
    async run(args, context) {
      const { read, write } = context.use(postgres)
      await write.execute(connection(args), await statements(args, read.at(connection(args))))
      return true
    },
  })
}
