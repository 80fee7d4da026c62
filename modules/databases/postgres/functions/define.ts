import type { Args, Params } from '../../../../shared/params/params.ts'
import type { Plain } from '../../../../shared/values/convert.ts'
import { defineFunction } from '../../../api/function.ts'
import { which } from '../../../commands/process/which.ts'
import type { Query } from '../../sql.ts'
import { type Connection, postgres } from '../backend.ts'
import { connectionOf, type DB_CONNECTION } from '../connection.ts'

/** Functions name their connection's arguments in one of two ways. */
function connection(args: Connection & Partial<Args<typeof DB_CONNECTION>> & { dbname?: string }): Connection {
  return 'db_user' in args ? connectionOf(args) : args
}

/** Formulas install the client if they find these functions missing, as they are in Salt without it. */
const usable = () => which('psql') !== undefined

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
    usable,
    effect: 'writes',
    async run(args, context) {
      const { read, write } = context.use(postgres)
      await write.execute(connection(args), await statements(args, read.at(connection(args))))
      return true
    },
  })
}
