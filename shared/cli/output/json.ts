import type { OutputOptions } from '../../config/output-options.ts'
import { dumpJson, unicodeEscape } from '../../data/json/dump.ts'
import type { Value } from '../../data/values/value.ts'

export function formatJson(data: Value, { indent = 4 }: OutputOptions = {}): string {
  const json = dumpJson(data, { indent: indent < 0 ? undefined : indent, portable: true })
  // JSON itself escapes only the first block of control characters; terminals act on the second too.
  return `${json.replace(/[\x7f-\x9f]/g, unicodeEscape)}\n`
}
