import type { Row } from '../sql.ts'

const ENTITIES = new Map(Object.entries({ '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' }))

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
