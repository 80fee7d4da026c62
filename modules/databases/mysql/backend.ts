import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { requireOperand } from '../../process/arguments.ts'
import { runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { configured } from '../params.ts'
import type { Query, Row } from '../sql.ts'

const ENTITIES = new Map(Object.entries({ '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' }))

/** Each falls back on the option `mysql.host`, `mysql.user` and so on, unless `connection_default_file` is given. */
export const CONNECTION = {
  connection_host: optional(text, "The server's host name."),
  connection_port: optional(text, "The server's port."),
  connection_unix_socket: optional(text, "The server's socket."),
  connection_user: optional(text, 'The user to connect as.'),
  connection_pass: optional(text, 'The password to connect with.'),
  connection_db: optional(text, 'The database to connect to.'),
  connection_charset: optional(text, 'Has no effect: Brine always speaks utf8mb4.'),
  connection_default_file: optional(text, 'An option file with a `[client]` group, such as /etc/mysql/debian.cnf.'),
}
export const UNSUPPORTED = ['connection_default_group', 'connection_conv']

export type Connection = Partial<Args<typeof CONNECTION>>

/** Each setting, with its name in an option file. */
const CLIENT_OPTIONS = [
  ['host', 'host'],
  ['port', 'port'],
  ['unix_socket', 'socket'],
  ['user', 'user'],
  ['pass', 'password'],
  ['db', 'database'],
] as const

/** `--binary-mode` turns off the client's own commands, such as the one that runs a shell. */
const CLIENT_FLAGS = ['--batch', '--xml', '--binary-mode', '--connect-timeout=30', '--default-character-set=utf8mb4']
const BACKSLASH_ESCAPES = "SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')"
/** No connection, access denied, or an unknown database. */
const UNREACHABLE = /^ERROR (200\d|1045|1698|1049) /

export const mysql = defineBackend((context) => {
  const session = (connection: Connection, statements: readonly string[]) =>
    runClient(context, connection, [BACKSLASH_ESCAPES, ...statements].map((statement) => `${statement};\n`).join(''))
  return {
    read: {
      at:
        (connection: Connection): Query =>
        async (sql) =>
          (await session(connection, ['START TRANSACTION READ ONLY', sql]))[0] ?? [],
    },
    write: {
      /** Runs statements in order, and stops at the first that fails. */
      async execute(connection: Connection, statements: readonly string[]): Promise<void> {
        await session(connection, statements)
      },
      /** Runs SQL just as the user wrote it, and gives each result that it produced. */
      script: (connection: Connection, sql: string) => runClient(context, connection, sql),
    },
  }
})

/** The password goes in a private option file, where other users cannot see it and ~/.my.cnf cannot override it. */
async function runClient(context: Context, connection: Connection, sql: string): Promise<Row[][]> {
  const program = which('mariadb') ?? which('mysql')
  if (program === undefined) throw new BrineError('unavailable', 'the client of MySQL or MariaDB is not installed')
  const files = context.use(hostFiles).write
  const { status, stdout, stderr } = await files.withScratchDirectory(async (folder) => {
    const path = join(folder, 'client.cnf')
    await files.overwrite(path, await optionFile(context, connection))
    return runTool([program, `--defaults-file=${path}`, ...CLIENT_FLAGS], { stdin: sql })
  })
  if (status === 0) return parseResults(stdout)
  // The client echoes a failed statement, and the server quotes it after "near". It may hold a password.
  const error = (/^ERROR.*/m.exec(stderr)?.[0] ?? stderr.trim()).replace(/ near '.*/, '')
  throw new BrineError(UNREACHABLE.test(error) ? 'unavailable' : 'failed', `MySQL ${error}`)
}

async function optionFile(context: Context, connection: Connection): Promise<string> {
  const fallBack = async (name: string) =>
    connection.connection_default_file ? undefined : configured(context, `mysql.${name}`)
  const included = connection.connection_default_file || (await fallBack('default_file'))
  if (included && !context.use(hostFiles).read.isFile(included))
    throw new BrineError('unavailable', `the option file ${included} does not exist`)
  const lines = [...(included ? [`!include ${requireOperand(included, 'path')}`] : []), '[client]']
  for (const [name, option] of CLIENT_OPTIONS) {
    const value = connection[`connection_${name}`] ?? (await fallBack(name))
    if (value)
      lines.push(`${option}="${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\r', '\\r')}"`)
  }
  return `${lines.join('\n')}\n`
}

/** Reads the client's `--xml` output, the only kind that tells NULL from text and one result from the next. */
export function parseResults(output: string): Row[][] {
  const parts = (xml: string, tag: string) => xml.split(`<${tag}`).slice(1)
  return parts(output, 'resultset').map((result) => parts(result, 'row>').map(parseRow))
}

function parseRow(xml: string): Row {
  const fields = xml.matchAll(/<field name="([^"]*)"(?: xsi:nil="true" \/>|>([^<]*)<)/g)
  return new Map(
    Array.from(fields, ([, name = '', value]) => [decode(name), value === undefined ? null : decode(value)]),
  )
}

function decode(text: string): string {
  return text.replace(/&\w+;/g, (entity) => ENTITIES.get(entity) ?? entity)
}
