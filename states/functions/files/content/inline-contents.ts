import { isUtf8 } from 'node:buffer'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { bareLines, joinLines } from '../../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional } from '../../../../shared/data/params/params.ts'
import { anything, either, flag, listOf, text } from '../../../../shared/data/params/types.ts'
import { traverse } from '../../../../shared/data/traverse.ts'
import { isTruthy } from '../../../../shared/data/values/compare.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../../shared/data/values/value.ts'
import type { Probe } from '../../../api/state.ts'

export const CONTENTS_PARAMS = {
  contents: optional(anything, 'The text of the file, a list of its lines, or bytes.'),
  contents_pillar: optional(either(text, listOf(text)), 'The pillar key that holds the contents, or a list of keys.'),
  contents_grains: optional(either(text, listOf(text)), 'The grain that holds the contents, or a list of grains.'),
  contents_newline: defaulted(flag, true, 'Ends the contents with a newline; if false, with none.'),
  contents_delimiter: defaulted(text, ':', 'What separates the levels of a pillar or grain key.'),
  allow_empty: defaulted(flag, true, 'Accepts empty contents.'),
}

type ContentsArgs = Args<typeof CONTENTS_PARAMS>

/** The contents that the arguments give, if any: bytes only where they are not text. */
export function inlineContents(args: ContentsArgs, probe: Probe): string | Uint8Array | undefined {
  const value = givenValue(args, probe)
  if (value === undefined) return undefined
  if (!args.allow_empty && !isTruthy(value))
    throw new BrineError('invalid', 'The contents would be empty. Set allow_empty to True to allow an empty file.')
  if (value === null) return undefined
  if (value instanceof Uint8Array && (!isUtf8(value) || value.includes(0))) return value
  const parts = sequenceItems(value) ?? [value instanceof Uint8Array ? Buffer.from(value).toString() : value]
  if (parts.length === 0) throw new BrineError('invalid', 'The contents are an empty list, not text or a list of lines')
  const lines = parts.flatMap((part) => bareLines(str(part)))
  if (args.contents_newline) return joinLines(lines)
  return lines.slice(0, lines.findLastIndex((line) => line !== '') + 1).join('\n')
}

function givenValue(args: ContentsArgs, probe: Probe): Value | undefined {
  const { contents, contents_pillar, contents_grains, contents_delimiter } = args
  if ([contents, contents_pillar, contents_grains].filter((each) => each !== undefined).length > 1)
    throw new BrineError('invalid', "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted")
  if (contents_pillar !== undefined) return lookUp(probe.pillar, 'Pillar', contents_pillar, contents_delimiter)
  if (contents_grains !== undefined) return lookUp(probe.grains, 'Grain', contents_grains, contents_delimiter)
  return contents
}

function lookUp(data: Dict, kind: string, key: string | string[], delimiter: string): Value {
  if (Array.isArray(key)) return key.map((each) => str(lookUp(data, kind, each, delimiter))).join('\n')
  const value = traverse(data, key, delimiter)
  if (value === undefined) throw new BrineError('not_found', `${kind} ${key} does not exist`)
  return value
}
