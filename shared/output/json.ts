import { dumpJson, unicodeEscape } from '../json/dump.ts'
import type { Value } from '../values/value.ts'
import type { OutputOptions } from './options.ts'

export function formatJson(data: Value, { indent = 4 }: OutputOptions = {}): string {
  const json = dumpJson(data, { indent: indent < 0 ? undefined : indent, portable: true })
  // JSON itself escapes only the first block of control characters; terminals act on the second too.
  return `${json.replace(/[\x7f-\x9f]/g, unicodeEscape)}\n`
}
