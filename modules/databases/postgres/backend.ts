import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import type { Context } from '../../api/context.ts'
import { runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { configured } from '../params.ts'
import type { Query, Row } from '../sql.ts'
import { createCluster, dropCluster, listClusters } from './clusters.ts'

export interface Connection {
  /** The account of the system that psql runs as. */
  readonly runas?: string
  readonly user?: string
  readonly password?: string
  readonly host?: string
  readonly port?: string
  readonly maintenance_db?: string
}

/** Terse errors do not quote the statement, which may hold a password. */
const PSQL_FLAGS = ['--no-psqlrc', '--no-password', '--quiet', '--set=ON_ERROR_STOP=1', '--set=VERBOSITY=terse']
const CONNECTION_FAILED = 2

export const postgres = defineBackend((context) => {
  const select = async (connection: Connection, sql: string, access: string): Promise<Row[]> =>
    parseCopy(
      await psql(context, connection, [`BEGIN ${access}`, `COPY (${sql}\n) TO STDOUT WITH CSV HEADER`, 'COMMIT']),
    )
  return {
    read: {
      at:
        (connection: Connection): Query =>
        (sql) =>
          select(connection, sql, 'READ ONLY'),
      listClusters,
    },
    write: {
      /** Runs statements in order, and stops at the first that fails. */
      async execute(connection: Connection, statements: readonly string[]): Promise<void> {
        await psql(context, connection, statements)
      },
      select: (connection: Connection, sql: string) => select(connection, sql, 'READ WRITE'),
      createCluster,
      dropCluster,
    },
  }
})

/** Statements go by standard input and settings by the environment, so that other users see neither. */
async function psql(context: Context, connection: Connection, statements: readonly string[]): Promise<string> {
  const setting = async (name: string) => configured(context, `postgres.${name}`)
  const folder = await setting('bins_dir')
  const program = (folder && which(`${folder}/psql`)) || which('psql')
  if (program === undefined) throw new BrineError('unavailable', "PostgreSQL's client, psql, is not installed")
  const host = connection.host || (await setting('host'))
  const timeout = Number(await setting('timeout'))
  const { status, stdout, stderr } = await runTool([program, ...PSQL_FLAGS], {
    user: connection.runas || (host === undefined || host.startsWith('/') ? 'postgres' : undefined),
    cwd: '/',
    stdin: statements.map((statement) => `${statement};\n`).join(''),
    timeoutMs: timeout > 0 ? timeout * 1000 : undefined,
    env: {
      PGHOST: host,
      PGPORT: connection.port || (await setting('port')),
      PGUSER: connection.user || (await setting('user')),
      PGPASSWORD: connection.password || (await setting('pass')),
      PGDATABASE: connection.maintenance_db || (await setting('maintenance_db')) || 'postgres',
      PGCLIENTENCODING: 'UTF8',
      PGCONNECT_TIMEOUT: '30',
    },
  })
  if (status === 0) return stdout
  // Debian's wrapper around psql speaks for itself when no version or cluster is there.
  const unreachable = status === CONNECTION_FAILED || /^Error: /m.test(stderr)
  throw new BrineError(unreachable ? 'unavailable' : 'failed', stderr.trim())
}

/** Reads `COPY ... WITH CSV HEADER`, where NULL is an empty field without quotes. */
export function parseCopy(output: string): Row[] {
  const records: (string | null)[][] = []
  let record: (string | null)[] = []
  for (const [, quoted, bare, end] of output.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^,\n"]*))([,\n])/gy)) {
    record.push(quoted?.replaceAll('""', '"') ?? (bare || null))
    if (end === ',') continue
    records.push(record)
    record = []
  }
  const [header = [], ...rows] = records
  return rows.map((row) => new Map(header.map((column, index) => [column ?? '', row[index] ?? null])))
}
