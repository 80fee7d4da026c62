import { type CONNECTION, mysql } from '../../../../modules/databases/mysql/backend.ts'
import { findDatabase } from '../../../../modules/databases/mysql/databases.ts'
import { describeOutcome, type QueryOutcome, runQuery } from '../../../../modules/databases/mysql/run-query.ts'
import type { Query } from '../../../../modules/databases/sql.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { sourceText } from '../../../../modules/packages/sources.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, listOf, oneOf, text } from '../../../../shared/data/params/types.ts'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import type { Value } from '../../../../shared/data/values/value.ts'
import { blocked, change, converged, type Plan } from '../../../api/plan.ts'
import type { Host, Probe } from '../../../api/state.ts'
import { defineMysqlState } from './define.ts'

const TARGET = { name: required(text, 'A label for the result.'), database: required(text, 'The database to use.') }

const OPTIONS = {
  output: optional(text, 'Where the result goes: `grain`, or the path of a file.'),
  grain: optional(text, 'The grain for the result.'),
  key: optional(text, 'Keep the result under this key of the grain.'),
  overwrite: defaulted(flag, true, 'False skips the query if its output is there already.'),
  check_db_exists: defaulted(flag, true, 'Make sure first that the database exists.'),
  client_flags: optional(listOf(oneOf('multi_statements', 'multi_results')), 'Has no effect: both are always on.'),
}

type QueryArgs = Args<typeof TARGET & typeof OPTIONS & typeof CONNECTION>

interface Destination {
  readonly label: string
  readonly exists: boolean
  store(host: Host, outcome: QueryOutcome, result: Value): Promise<unknown>
}

export const run = defineMysqlState({
  name: 'mysql_query.run',
  summary: 'Run SQL on MySQL or MariaDB, on every run unless `overwrite` is false.',
  params: { ...TARGET, query: required(text, 'The SQL.'), ...OPTIONS },
  plan: (args, query, probe) => planQuery(args, args.query, query, probe),
})

export const runFile = defineMysqlState({
  name: 'mysql_query.run_file',
  summary: 'Run a file of SQL on MySQL or MariaDB, on every run unless `overwrite` is false.',
  params: {
    ...TARGET,
    query_file: required(text, 'A path or URL.'),
    ...OPTIONS,
    saltenv: optional(text, 'The environment of a `salt://` URL.'),
  },
  plan: async (args, query, probe) =>
    planQuery(
      args,
      await sourceText(probe.read(fileSources), args.query_file, { saltenv: args.saltenv ?? probe.origin.saltenv }),
      query,
      probe,
    ),
})

async function planQuery(args: QueryArgs, sql: string, query: Query, probe: Probe): Promise<Plan> {
  const destination = destinationOf(args, probe)
  if (args.check_db_exists && !(await findDatabase(query, args.database)))
    return blocked(`Database ${args.database} is not present`)
  if (destination?.exists && !args.overwrite)
    return converged(`No execution needed: ${destination.label} is already set`)
  return change({
    comment: `Query would execute, ${destination ? `storing result in ${destination.label}` : 'not storing result'}`,
    changes: { query: destination ? `Executed. Output into ${destination.label}` : 'Executed' },
    async apply(host) {
      const connection = { ...args, connection_db: args.database }
      const outcome = await runQuery((script) => host.write(mysql).script(connection, script), sql)
      const result = fromPlain(describeOutcome(outcome, (row) => row))
      await destination?.store(host, outcome, result)
      return { comment: str(result) }
    },
  })
}

function destinationOf({ output, grain, key }: QueryArgs, probe: Probe): Destination | undefined {
  if (output === undefined) return undefined
  if (output !== 'grain')
    return {
      label: output,
      exists: probe.read(hostFiles).isFile(output),
      store(host, { rows, affected }) {
        const pairs = rows?.flatMap((row) => [...row]) ?? [['rows affected', affected]]
        return host
          .write(hostFiles)
          .replace(output, pairs.map(([column, value]) => `${column}:${str(value)}\n`).join(''))
      },
    }
  if (grain === undefined) throw new BrineError('invalid', "the output 'grain' needs the argument 'grain'")
  const current = probe.grains.get(grain)
  const siblings = current instanceof Dict ? current.copy() : new Dict()
  return {
    label: `grain: ${grain}${key === undefined ? '' : `:${key}`}`,
    exists: key === undefined ? current !== undefined : siblings.has(key),
    store: async (host, _outcome, result) =>
      host.context.call('grains.setval', [grain, key === undefined ? result : siblings.set(key, result)]),
  }
}
