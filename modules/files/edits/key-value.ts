import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, integer, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { strip } from '../../../shared/data/python/text.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { typeName, type Value } from '../../../shared/data/values/value.ts'

export const KEY_VALUE_PARAMS = {
  separator: defaulted(nonEmptyText, '=', 'What stands between a key and its value.'),
  append_if_not_found: defaulted(flag, false, 'Adds a missing key at the end.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds a missing key at the start.'),
  count: defaulted(integer, 1, 'How many lines of a key to keep; the rest are removed. -1 keeps all.'),
  uncomment: optional(text, 'Characters that may stand before a key, and are then removed.'),
  key_ignore_case: defaulted(flag, false, 'Ignores case in keys.'),
  value_ignore_case: defaulted(flag, false, 'Ignores case in values.'),
}

type Options = Args<typeof KEY_VALUE_PARAMS>

interface Setting {
  readonly key: string
  readonly value: Value
  /** How many lines of the file have held it so far. */
  seen: number
}

interface KeyValueEdit {
  readonly text: string
  /** In Salt's own format for this state. */
  readonly diff: string
  readonly changedLines: number
}

export function setKeyValues(before: string, wanted: ReadonlyMap<string, Value>, options: Options): KeyValueEdit {
  const settings = Array.from(wanted, ([key, value]): Setting => ({ key, value, seen: 0 }))
  if (settings.some(({ key, value }) => `${key}${str(value).trimEnd()}`.includes('\n')))
    throw new BrineError('invalid', 'A key and its value must be one line')
  const diff: string[] = []
  const lines = linesWithEndings(before).map((line) => {
    const revised = reviseLine(line, settings, options)
    if (revised === undefined) return line
    const note = typeof revised.value === 'string' ? '' : ` (from ${typeName(revised.value)} type)`
    diff.push(`- ${line}${revised.line && `+ ${note ? `${revised.line.trimEnd()}${note}\n` : revised.line}`}`)
    return revised.line
  })
  const { append_if_not_found: append, prepend_if_not_found: prepend, count, separator } = options
  const added = settings
    .filter(({ seen }) => (append || prepend) && seen === 0 && count !== 0)
    .map(({ key, value }) => `${key}${separator}${str(value)}\n`)
  const changedLines = diff.length + added.length
  const [kept, changed] = [lines.join(''), diff.join('')]
  if (added.length === 0) return { text: kept, diff: changed, changedLines }
  if (!append) added.reverse()
  const shown = added.map((line) => `+ ${line}`).join('')
  return append
    ? { text: terminated(kept) + added.join(''), diff: `${changed}- <EOF>\n${shown}+ <EOF>\n`, changedLines }
    : { text: added.join('') + kept, diff: `  <SOF>\n${shown}${changed}`, changedLines }
}

/** Undefined to leave the line alone; an empty line to remove it. */
function reviseLine(
  line: string,
  settings: readonly Setting[],
  options: Options,
): { line: string; value: Value } | undefined {
  const { separator, count, uncomment } = options
  const bare = uncomment === undefined ? line.trimStart() : strip(line, 'left', uncomment)
  const match = findSetting(bare, settings, options)
  if (match === undefined) return undefined
  const { setting, key, written } = match
  const { value } = setting
  const isCommented = bare !== line && !line.startsWith(setting.key)
  if (isCommented && setting.seen >= count) return undefined
  if (setting.seen === count) return { line: '', value }
  setting.seen++
  const holds = same(written.trim(), str(value).trim(), options.value_ignore_case)
  return holds && !isCommented ? undefined : { line: `${key}${separator}${str(value)}\n`, value }
}

/** Space around the separator is no part of the key, and where the separator is a space, a tab will do. */
function findSetting(line: string, settings: readonly Setting[], { separator, key_ignore_case }: Options) {
  const mark = separator.trim()
  for (const setting of settings) {
    const name = setting.key.trim()
    const key = line.slice(0, name.length)
    if (!same(name, key, key_ignore_case)) continue
    const rest = line.slice(name.length)
    if (mark === '' ? /^\s/.test(rest) : rest.trimStart().startsWith(mark))
      return { setting, key: setting.key.replace(name, () => key), written: rest.trimStart().slice(mark.length) }
  }
  return undefined
}

function same(a: string, b: string, ignoreCase: boolean): boolean {
  return ignoreCase ? a.toLowerCase() === b.toLowerCase() : a === b
}
