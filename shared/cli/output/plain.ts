import { bareLines, joinLines } from '../../base/text/lines.ts'
import { oneLine, printable } from '../../base/text/terminal.ts'
import { prettyPrint } from '../../data/python/format/pretty.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import type { Value } from '../../data/values/value.ts'

/** Every line of a result, after its minion's name. */
export function formatTxt(data: Value): string {
  if (!(data instanceof Dict)) return formatRaw(data)
  const lines = [...data].flatMap(([minion, result]) =>
    bareLines(str(result)).map((line) => `${oneLine(str(minion))}: ${line}`),
  )
  return printable(joinLines(lines))
}

export function formatRaw(data: Value): string {
  return printable(`${str(data)}\n`)
}

export function formatPretty(data: Value): string {
  return printable(`${prettyPrint(data)}\n`)
}

/** Results without the minions' names, and one item of a list to a line. */
export function formatValuesOnly(data: Value): string {
  const results = data instanceof Dict ? data.values() : [data]
  return printable(joinLines(results.flatMap((result) => (Array.isArray(result) ? result.map(str) : str(result)))))
}
