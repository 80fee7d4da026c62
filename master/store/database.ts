import { randomBytes } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { link, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import Sqlite from 'better-sqlite3'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { KEY_BYTES } from '../../shared/system/crypto/keys.ts'
import { Vault } from '../../shared/system/crypto/vault.ts'
import { syncDirectory, temporaryNameBeside } from '../../shared/system/files/private-files.ts'
import { MASTER_ID } from '../core/store.ts'
import { dropAllEvents } from './events.ts'
import { asksForOwnHighstate, isOwnHighstate } from './job-rules.ts'
import { MIGRATIONS } from './schema.ts'

/** "Brin", which tells a store from any other SQLite file. */
const APPLICATION_ID = 0x4272696e
const WAL_KEPT_BYTES = 16 * 2 ** 20

/** One connection, with its statements prepared once. */
export class Database {
  readonly vault: Vault
  /** The master's time, as of the batch of operations that is under way. */
  now = Date.now()
  readonly #statements = new Map<string, Sqlite.Statement>()

  /** Opens the store at `path`, making it if there is none, and brings it up to this release's format. */
  static async open(path: string): Promise<Database> {
    if (!existsSync(path))
      await publishFile(path, (temporary) => void Database.create(temporary, randomBytes(KEY_BYTES)).connection.close())
    const connection = new Sqlite(path, { fileMustExist: true })
    checkFormat(connection, path)
    connection.pragma('journal_mode = WAL')
    // Set on every open: in WAL mode the default drops to NORMAL, which may lose a commit in a power cut.
    connection.pragma('synchronous = FULL')
    connection.pragma(`journal_size_limit = ${WAL_KEPT_BYTES}`)
    migrate(connection)
    const database = new Database(connection)
    if (database.get('SELECT 1 FROM master WHERE is_backup')) database.#putIntoService()
    return database
  }

  /** Makes a store of an empty file. */
  static create(path: string, secretKey: Uint8Array): Database {
    const connection = new Sqlite(path)
    connection.pragma(`application_id = ${APPLICATION_ID}`)
    migrate(connection)
    connection.prepare("INSERT INTO master VALUES (?, 1, 0, '0')").run(secretKey)
    return new Database(connection)
  }

  private constructor(readonly connection: Sqlite.Database) {
    this.vault = new Vault(this.one<{ secret_key: Uint8Array }>('SELECT secret_key FROM master').secret_key, 'store')
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: unknown[]): number {
    return this.#prepared(sql).run(...values).changes
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[]
  }

  /** Rows as lists of columns, which are much quicker to make than objects. */
  tuples<Row extends unknown[]>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepared(sql)
      .raw()
      .all(...values) as Row[]
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.#prepared(sql).get(...values) as Row | undefined
  }

  /** For a query that always has a row. */
  one<Row>(sql: string, ...values: unknown[]): Row {
    const row = this.get<Row>(sql, ...values)
    if (row === undefined) throw new Error(`no row for: ${sql}`)
    return row
  }

  backup(path: string): Promise<void> {
    return publishFile(path, async (temporary) => {
      await this.connection.backup(temporary)
      const copy = new Sqlite(temporary)
      copy.pragma('journal_mode = DELETE')
      copy.exec('UPDATE master SET is_backup = 1')
      copy.close()
    })
  }

  /**
   * What was waiting when a backup was made may have been cancelled since, or be wanted no longer. Its events may have been
   * reacted to, and its orchestrations have gone further.
   */
  #putIntoService(): void {
    this.connection.transaction(() => {
      this.run("UPDATE deliveries SET status = 'cancelled', finished_at = ? WHERE status = 'queued'", this.now)
      this.run(
        "UPDATE deliveries SET status = 'interrupted', finished_at = ? WHERE minion = ? AND status = 'running'",
        ...[this.now, MASTER_ID],
      )
      dropAllEvents(this)
      // The clock keeps two restores of one backup apart.
      this.run('UPDATE master SET epoch = max(epoch + 1, ?), is_backup = 0', this.now)
    })()
  }

  #prepared(sql: string): Sqlite.Statement {
    return remember(this.#statements, sql, () => this.connection.prepare(sql))
  }
}

export function checkFormat(connection: Sqlite.Database, path: string): void {
  if (connection.pragma('application_id', { simple: true }) !== APPLICATION_ID)
    throw new Error('it is empty, or not a Brine store')
  const format = Number(connection.pragma('user_version', { simple: true }))
  if (format > MIGRATIONS.length) {
    throw new BrineError(
      'unsupported',
      `${path} has format ${format}, from a later release of Brine; this one reads up to ${MIGRATIONS.length}`,
    )
  }
}

/** Builds a private file under another name, so that `path` is never half made, and never replaces one. */
export async function publishFile(path: string, fill: (temporary: string) => void | Promise<void>): Promise<void> {
  const temporary = temporaryNameBeside(path)
  try {
    writeFileSync(temporary, '', { flag: 'wx', mode: 0o600 })
    await fill(temporary)
    await link(temporary, path)
  } finally {
    await rm(temporary, { force: true })
  }
  await syncDirectory(dirname(path))
}

/** For the steps: SQL cannot read what is in the vault's form. */
function defineFunctions(connection: Sqlite.Database): void {
  let vault: Vault | undefined
  connection.function('is_own_highstate', (secretKey: Buffer, fun: string, args: Buffer, failure: Buffer | null) => {
    vault ??= new Vault(secretKey, 'store')
    const call = { fun, args: vault.unlock(args) }
    if (failure === null) return Number(asksForOwnHighstate(call))
    return Number(isOwnHighstate({ call, status: 'failed', payload: vault.unlock(failure) }))
  })
}

function migrate(connection: Sqlite.Database): void {
  defineFunctions(connection)
  for (const [format, step] of MIGRATIONS.entries()) {
    if (format < Number(connection.pragma('user_version', { simple: true }))) continue
    connection.transaction(() => connection.exec(step).pragma(`user_version = ${format + 1}`)).immediate()
  }
}
