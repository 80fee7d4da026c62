import type { Row } from '../sql.ts'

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
