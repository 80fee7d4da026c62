import { BrineError } from '../../shared/base/errors/brine-error.ts'

/** Values by column name. */
export type Row = ReadonlyMap<string, string | null>

/** Runs a query that changes nothing. */
export type Query = (sql: string) => Promise<Row[]>

export function field(row: Row | undefined, column: string): string {
  return row?.get(column) ?? ''
}

/** Client programs end a line at NUL, which would leave a quote open. */
export function withoutNul(text: string): string {
  if (text.includes('\0')) throw new BrineError('invalid', 'a database name or value cannot hold a NUL character')
  return text
}

/** `keyword value` with a space in front, or nothing if there is no value. */
export function clause(keyword: string, value: string | undefined, quote: (value: string) => string): string {
  return value ? ` ${keyword} ${quote(value)}` : ''
}
