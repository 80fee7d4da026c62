import { isUtf8 } from 'node:buffer'
import { type StructuredPatchHunk, structuredPatch } from 'diff'
import { linesWithEndings } from '../../../shared/base/text/lines.ts'

/** Files larger than this are replaced without a diff. */
export const MAX_DIFF_BYTES = 4 * 1024 * 1024
/** The search takes time that grows with the square of this. Past it, the diff replaces every line. */
const MAX_EDITS = 2000

/** A unified diff as Python's difflib writes it, which has no mark for a missing final newline. */
export function unifiedDiff(before: string, after: string, names: readonly [string, string] = ['', '']): string {
  if (before === after) return ''
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS })
  const body = patch === undefined ? replaceAll(before, after) : patch.hunks.map(formatHunk).join('')
  return `--- ${names[0]}\n+++ ${names[1]}\n${body}`
}

/** A diff of two files, or a few words where either is not text. */
export function describeDifference(before: Uint8Array, after: Uint8Array, names?: readonly [string, string]): string {
  const [wasBinary, isBinary] = [before, after].map(looksBinary)
  if (wasBinary) return isBinary ? 'Replace binary file' : 'Replace binary file with text file'
  if (isBinary) return 'Replace text file with binary file'
  if (Math.max(before.length, after.length) > MAX_DIFF_BYTES) return 'Replace large file'
  return (
    unifiedDiff(shownText(before), shownText(after), names) ||
    (Buffer.compare(before, after) === 0 ? '' : 'Change the encoding')
  )
}

/** As in Salt, text that is not UTF-8 is shown as Latin-1, in which no two bytes look the same. */
function shownText(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString(isUtf8(bytes) ? 'utf8' : 'latin1')
}

export function looksBinary(bytes: Uint8Array): boolean {
  const start = bytes.subarray(0, 512)
  if (start.includes(0)) return true
  const unreadable = Buffer.from(start).toString().split('\ufffd').length - 1
  return unreadable > start.length * 0.3
}

function formatHunk({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string {
  const body = lines.map((line, index) => {
    if (line.startsWith('\\')) return ''
    return lines[index + 1]?.startsWith('\\') ? line : `${line}\n`
  })
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${body.join('')}`
}

function replaceAll(before: string, after: string): string {
  const removed = linesWithEndings(before).map((line) => `-${line}`)
  const added = linesWithEndings(after).map((line) => `+${line}`)
  return `@@ -${range(1, removed.length)} +${range(1, added.length)} @@\n${removed.join('')}${added.join('')}`
}

function range(start: number, length: number): string {
  if (length === 1) return String(start)
  return `${length === 0 ? start - 1 : start},${length}`
}
