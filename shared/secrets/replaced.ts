import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import { deeper } from '../data/values/walk.ts'
import { isLongEnough } from './forms.ts'
import { MASK } from './mask.ts'

/** What states call the two sides of a change. */
const CHANGE_FIELDS = [
  ['old', 'new'],
  ['before', 'after'],
] as const

/** Is told of each text that is masked. */
export type OnHidden = (text: string) => void

/**
 * A secret that is being rotated out may not be known any more, but its successor shows where it stood. This takes a
 * text whose known secrets are masked, and if it is a diff, masks the removed lines that masked ones replace.
 */
export function maskReplacedLines(text: string, onHidden: OnHidden): string {
  if (!text.startsWith('-') && !text.includes('\n-')) return text
  return text.replace(
    /(?<=^|\n)((?:-[^\n]*(?:\n|$))+)((?:\+[^\n]*(?:\n|$))*)/g,
    (run, removed: string, added: string) => {
      if (added.includes(MASK)) return maskRemoved(removed, added, onHidden) + added
      // Where the old file has no final newline, the first added line follows the last removed one without a break.
      const lastLine = removed.lastIndexOf('\n', removed.length - 2) + 1
      const joint = removed.lastIndexOf('+', removed.lastIndexOf(MASK))
      if (joint <= lastLine || !text.startsWith('--- ')) return run
      return maskRemoved(removed.slice(0, joint), removed.slice(joint), onHidden) + run.slice(joint)
    },
  )
}

function maskRemoved(removed: string, added: string, onHidden: OnHidden): string {
  // What comes before the secret in a line, such as `password = `, tells which line it replaces.
  const leads = new Set(
    added.split('\n').flatMap((line) => (line.includes(MASK) ? line.slice(1, line.indexOf(MASK)) : [])),
  )
  const lengths = [...new Set(Array.from(leads, ({ length }) => length))].sort((a, b) => a - b)
  const leadOf = (line: string): string | undefined =>
    lengths.map((length) => line.slice(1, 1 + length)).find((lead) => leads.has(lead))
  const lines = removed.split('\n').map((line) => ({ line, lead: leadOf(line) }))
  const allPlaced = new Set(lines.flatMap(({ lead }) => lead ?? [])).size === leads.size
  return lines
    .map(({ line, lead = allPlaced ? undefined : '' }) => {
      const old = lead === undefined ? '' : line.slice(1 + lead.length)
      if (!isLongEnough(old)) return line
      if (!old.includes(MASK)) onHidden(old)
      return `-${lead}${MASK}`
    })
    .join('\n')
}

/** The same for a change that is given as data. `masked` is altered. */
export function maskReplacedFields(masked: Dict, onHidden: OnHidden): void {
  for (const [oldName, newName] of CHANGE_FIELDS) {
    const [old, current] = [masked.get(oldName), masked.get(newName)]
    if (old !== undefined && current !== undefined) masked.set(oldName, maskLike(old, current, 0, onHidden))
  }
}

function maskLike(old: Value, current: Value | undefined, depth: number, onHidden: OnHidden): Value {
  const inner = (item: Value, successor: Value | undefined): Value => maskLike(item, successor, deeper(depth), onHidden)
  if (Array.isArray(old) && Array.isArray(current)) return old.map((item, index) => inner(item, current[index]))
  if (old instanceof Dict && current instanceof Dict)
    return old.copy().update(Array.from(old, ([key, item]) => [key, inner(item, current.get(key))]))
  if (typeof old !== 'string' || typeof current !== 'string' || !current.includes(MASK) || !isLongEnough(old))
    return old
  if (!old.includes(MASK)) onHidden(old)
  return MASK
}
