import { type Client, DatabaseError } from 'pg'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { masterIdOf } from '../../core/config.ts'
import type { Feed, FeedState } from '../../core/events/returner-records.ts'
import type { RunnerCaller } from '../runner.ts'
import { jobOfReturn } from './entries.ts'
import { connect } from './postgres-connection.ts'
import { type PostgresName, type Row, rowOf, TABLES } from './postgres-tables.ts'
import type { Entry, Returner, Stretch } from './returner.ts'

const CREATE_POSITIONS = 'CREATE TABLE IF NOT EXISTS brine_positions (feed text PRIMARY KEY, position bigint NOT NULL)'
/** A master that freezes within a transaction must not keep the others from its row. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'"
/** Rows are sent once they have this many characters. */
const STATEMENT_LENGTH = 8 * 2 ** 20
const PURGE_EVERY_MS = 600_000
/** A value is too long, too deep or not in the database's encoding. Any other error is one that somebody can mend. */
const FAULTS_OF_A_ROW = new Set(['22001', '22003', '22021', '22P05', '54000', '54001'])
const INSUFFICIENT_PRIVILEGE = '42501'

const isFaultOfRow = (error: unknown): error is DatabaseError =>
  error instanceof DatabaseError && FAULTS_OF_A_ROW.has(error.code ?? '')

/**
 * Writes Salt's tables. The position in the log is kept in the same database, and moves in the transaction that adds the
 * rows. So each row is written once, whichever side crashes, and even if two masters try.
 */
export class PostgresReturner implements Returner {
  #link: { readonly client: Client; readonly id: string } | undefined
  #purgedAt = Number.NEGATIVE_INFINITY
  #purging: Promise<void> | undefined

  constructor(
    private readonly feed: Feed & { readonly returner: PostgresName },
    private readonly caller: RunnerCaller,
  ) {}

  async open({ id, position }: FeedState): Promise<number> {
    const client = await connect(this.feed.returner, this.caller.config.opts)
    this.#link = { client, id }
    await createPositions(client)
    // This waits for a transaction of an earlier connection whose end is still in doubt.
    const { rows } = await client.query<{ position: string }>(
      `INSERT INTO brine_positions VALUES ($1, $2)
       ON CONFLICT (feed) DO UPDATE SET position = brine_positions.position RETURNING position`,
      [id, position],
    )
    return Number(rows[0]?.position)
  }

  async write(stretch: Stretch): Promise<string[]> {
    this.#purgeIfDue()
    try {
      await this.#transaction(stretch, (client) => this.#insertTogether(client, stretch))
      return []
    } catch (error) {
      if (!isFaultOfRow(error)) throw error
      return this.#transaction(stretch, (client) => this.#insertOneByOne(client, stretch))
    }
  }

  async close(): Promise<void> {
    await this.#link?.client.end()
    this.#link = undefined
  }

  async #transaction<T>({ after, through }: Stretch, work: (client: Client) => Promise<T>): Promise<T> {
    if (this.#link === undefined) throw new Error('the returner is not open')
    const { client, id } = this.#link
    await client.query(BEGIN)
    try {
      const move = 'UPDATE brine_positions SET position = $3 WHERE feed = $1 AND position = $2'
      const { rowCount } = await client.query(move, [id, after, through])
      if (rowCount !== 1) throw new BrineError('unavailable', 'another master has written meanwhile')
      const result = await work(client)
      await client.query('COMMIT')
      return result
    } catch (error) {
      // After any other error the connection is closed, which does the same.
      if (isFaultOfRow(error)) await client.query('ROLLBACK')
      throw error
    }
  }

  async #insertTogether(client: Client, stretch: Stretch): Promise<void> {
    const waiting: Record<Entry['kind'], Row[]> = { job: [], return: [], event: [] }
    async function flush(): Promise<void> {
      for (const kind of ['job', 'return', 'event'] as const) await insert(client, kind, waiting[kind].splice(0))
    }
    let length = 0
    for (const [{ kind }, row] of this.#rows(stretch)) {
      waiting[kind].push(row)
      for (const text of Object.values(row)) length += text.length
      if (length < STATEMENT_LENGTH) continue
      await flush()
      length = 0
    }
    await flush()
  }

  /** Leaves out the rows that the tables cannot hold, so that they do not hold up all later ones. */
  async #insertOneByOne(client: Client, stretch: Stretch): Promise<string[]> {
    const refusals: string[] = []
    for (const [{ kind, tag }, row] of this.#rows(stretch)) {
      await client.query('SAVEPOINT one_row')
      try {
        await insert(client, kind, [row])
      } catch (error) {
        if (!isFaultOfRow(error)) throw error
        await client.query('ROLLBACK TO SAVEPOINT one_row')
        refusals.push(`${TABLES[kind]} cannot hold the row for ${tag}: ${error.message}`)
      }
      await client.query('RELEASE SAVEPOINT one_row')
    }
    return refusals
  }

  /** Every result has its job in `jids`. A row that is there already stays as it is. */
  *#rows(stretch: Stretch): Generator<[Entry, Row]> {
    const masterId = masterIdOf(this.caller.config.options)
    const withRow = (entry: Entry): [Entry, Row] => [entry, rowOf(entry, this.feed.returner, masterId)]
    const jobs = new Set<unknown>()
    for (const entry of stretch.entries()) {
      const jid = entry.data.get('jid')
      if (entry.kind === 'return' && !jobs.has(jid)) yield withRow(jobOfReturn(entry))
      jobs.add(jid)
      yield withRow(entry)
    }
  }

  /** Of the three, only `pgjsonb` drops old rows, and only as the job cache. It has a connection of its own. */
  #purgeIfDue(): void {
    const { config, log } = this.caller
    const { keep_jobs_seconds: seconds, archive_jobs: archive } = config.options
    if (this.feed.returner !== 'pgjsonb' || this.feed.option !== 'master_job_cache' || seconds === 0) return
    if (this.#purging !== undefined || performance.now() - this.#purgedAt < PURGE_EVERY_MS) return
    this.#purgedAt = performance.now()
    this.#purging = connect('pgjsonb', config.opts, PURGE_EVERY_MS)
      .then((client) => purge(client, new Date(Date.now() - seconds * 1000), archive).finally(() => client.end()))
      .catch((error: unknown) => log.error(`cannot drop the old rows of pgjsonb: ${messageOf(error)}`))
      .finally(() => {
        this.#purging = undefined
      })
  }
}

async function createPositions(client: Client): Promise<void> {
  // Even with IF NOT EXISTS, a role that may not create tables would be refused.
  const { rows } = await client.query<{ found: string | null }>("SELECT to_regclass('brine_positions') AS found")
  if (rows[0]?.found !== null) return
  // The job cache and the events start together, and two that create one table at the same time collide.
  await client
    .query(`SELECT pg_advisory_xact_lock(hashtext('brine_positions')); ${CREATE_POSITIONS}`)
    .catch((error: unknown) => {
      if (!(error instanceof DatabaseError) || error.code !== INSUFFICIENT_PRIVILEGE) throw error
      throw new BrineError(
        'denied',
        `the role may not create a table; run this for it, and grant it the table: ${CREATE_POSITIONS}`,
      )
    })
}

async function insert(client: Client, kind: Entry['kind'], rows: readonly Row[]): Promise<void> {
  if (rows[0] === undefined) return
  const columns = Object.keys(rows[0])
  const tuples = rows.map((_row, index) => `(${columns.map((_column, at) => `$${index * columns.length + at + 1}`)})`)
  await client.query(
    `INSERT INTO ${TABLES[kind]} (${columns}) VALUES ${tuples}${kind === 'job' ? ' ON CONFLICT DO NOTHING' : ''}`,
    rows.flatMap((row) => columns.map((column) => row[column])),
  )
}

/** A job goes with the last of its results. Rows move to the archive in the statement that deletes them. */
async function purge(client: Client, before: Date, archive: boolean): Promise<void> {
  const conditions = {
    jids: 'jid IN (SELECT jid FROM salt_returns GROUP BY jid HAVING max(alter_time) < $1)',
    salt_returns: 'alter_time < $1',
    salt_events: 'alter_time < $1',
  }
  for (const [table, condition] of Object.entries(conditions)) {
    const remove = `DELETE FROM ${table} WHERE ${condition}`
    if (archive) await client.query(`CREATE TABLE IF NOT EXISTS ${table}_archive (LIKE ${table})`)
    const text = archive ? `WITH old AS (${remove} RETURNING *) INSERT INTO ${table}_archive SELECT * FROM old` : remove
    await client.query(text, [before])
  }
}
