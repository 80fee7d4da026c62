import { Tuple } from '../../../shared/data/values/value.ts'
import { field, type Row } from '../sql.ts'

const COUNT = 'brine_rows_affected'

export interface QueryOutcome {
  readonly time: { human: string; raw: string }
  /** Of the last statement that returned any; undefined if none was a query. */
  readonly rows: Row[] | undefined
  readonly affected: number
}

export async function runQuery(script: (sql: string) => Promise<Row[][]>, sql: string): Promise<QueryOutcome> {
  const started = performance.now()
  const delimiter = [...sql.matchAll(/^\s*delimiter[ \t]+(\S+)/gim)].at(-1)?.[1] ?? ';'
  // In binary mode the client no longer does this itself, and would take the CR for part of a delimiter.
  const statements = sql.replaceAll('\r\n', '\n')
  // The line break ends any comment. The client skips an empty statement, so a second delimiter does no harm.
  const results = await script(`${statements}\n${delimiter}\nSELECT ROW_COUNT() AS ${COUNT}${delimiter}\n`)
  const seconds = (performance.now() - started) / 1000
  const affected = Number(field(results.pop()?.[0], COUNT))
  const human = seconds < 0.2 ? `${(seconds * 1000).toFixed(1)}ms` : `${seconds.toFixed(2)}s`
  return { time: { human, raw: seconds.toFixed(5) }, rows: results.at(-1), affected }
}

/** Salt's shape, with each row as `shape` makes it. */
export function describeOutcome<T>({ time, rows, affected }: QueryOutcome, shape: (row: Row) => T) {
  if (rows === undefined) return { 'query time': time, 'rows affected': affected }
  const columns = new Tuple([...(rows[0]?.keys() ?? [])])
  return { 'query time': time, 'rows returned': rows.length, columns, results: rows.map(shape) }
}
