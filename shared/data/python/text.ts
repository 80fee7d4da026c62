import { invalid } from './errors.ts'
import { WHITESPACE } from './regex-syntax.ts'
import { checkItemCount, checkTextLength } from './size-limits.ts'

export type Side = 'left' | 'right' | 'both'

const SURROGATE = /[\ud800-\udfff]/
const SPACE = new RegExp(`[${WHITESPACE}]`)
const WORD = new RegExp(`[^${WHITESPACE}]+`, 'g')
const LINE_BREAKS = '\\n-\\r\\x1c-\\x1e\\x85\\u2028\\u2029'
const LINE = new RegExp(`(?!$)([^${LINE_BREAKS}]*)(?:\\r\\n|[${LINE_BREAKS}]|$)`, 'g')

/** Something to index by code point, as Python does: the text itself, unless it has characters outside the BMP. */
export function characters(text: string): string | string[] {
  return SURROGATE.test(text) ? Array.from(text) : text
}

export function sliceText(text: string, start?: number, end?: number): string {
  const part = characters(text).slice(start, end)
  return typeof part === 'string' ? part : part.join('')
}

export function strip(text: string, side: Side = 'both', members?: string): string {
  const all = characters(text)
  const strips = (char = ''): boolean => (members === undefined ? SPACE.test(char) : members.includes(char))
  let start = 0
  let end = all.length
  while (side !== 'right' && start < end && strips(all[start])) start++
  while (side !== 'left' && start < end && strips(all[end - 1])) end--
  return sliceText(text, start, end)
}

/** `str.split`, or `str.rsplit` from the right. A negative `most` sets no limit. */
export function split(text: string, separator: string | undefined, most: number, from: Side): string[] {
  if (separator === '') throw invalid('empty separator')
  if (separator === undefined) return splitWords(text, most, from)
  if (from === 'right') return splitFromRight(text, separator, most)
  const parts = text.split(separator)
  return most < 0 || parts.length <= most ? parts : [...parts.slice(0, most), parts.slice(most).join(separator)]
}

function splitFromRight(text: string, separator: string, most: number): string[] {
  const parts: string[] = []
  let rest = text
  for (let at = rest.lastIndexOf(separator); at >= 0 && parts.length !== most; at = rest.lastIndexOf(separator)) {
    checkItemCount(parts.push(rest.slice(at + separator.length)))
    rest = rest.slice(0, at)
  }
  return [rest, ...parts.reverse()]
}

function splitWords(text: string, most: number, from: Side): string[] {
  const words = text.match(WORD) ?? []
  if (most < 0 || words.length <= most) return words
  const offsets = Array.from(text.matchAll(WORD), (word) => word.index)
  if (from === 'left') return [...words.slice(0, most), text.slice(offsets[most])]
  const first = words.length - most
  return [strip(text.slice(0, offsets[first]), 'right'), ...words.slice(first)]
}

export function splitLines(text: string, keepEnds = false): string[] {
  const lines: string[] = []
  for (const line of text.matchAll(LINE)) checkItemCount(lines.push(line[keepEnds ? 0 : 1] ?? ''))
  return lines
}

export function joinText(parts: readonly string[], separator: string): string {
  checkTextLength(parts.reduce((length, part) => length + part.length + separator.length, -separator.length))
  return parts.join(separator)
}

export function replaceText(text: string, old: string, replacement: string, most = -1): string {
  if (old !== '') return joinText(split(text, old, most, 'left'), replacement)
  const parts = ['', ...text, '']
  const kept = most < 0 ? parts : parts.slice(0, most + 1)
  return joinText(kept, replacement) + parts.slice(kept.length).join('')
}

export function repeatText(text: string, count: number): string {
  if (count <= 0 || text === '') return ''
  checkTextLength(text.length * count)
  return text.repeat(count)
}

/** Pads to `width`. The odd character of a centred text goes where `str.center` puts it. */
export function pad(text: string, width: number, side: Side, fill = ' '): string {
  const missing = width - characters(text).length
  if (missing <= 0) return text
  const before = { left: missing, right: 0, both: Math.floor(missing / 2) + (missing & width & 1) }[side]
  return repeatText(fill, before) + text + repeatText(fill, missing - before)
}

export function capitalize(text: string): string {
  const [first = ''] = text
  const upper = first.toUpperCase()
  return sliceText(upper, 0, 1) + sliceText(upper, 1).toLowerCase() + text.slice(first.length).toLowerCase()
}

export function isLowerCase(text: string): boolean {
  return text === text.toLowerCase() && text !== text.toUpperCase()
}

export function isUpperCase(text: string): boolean {
  return text === text.toUpperCase() && text !== text.toLowerCase()
}
