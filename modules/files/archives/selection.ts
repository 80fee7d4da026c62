import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import type { ArchiveFormat } from './member.ts'

/** Which members to unpack, and where. */
export interface Selection {
  /** How many leading folders to drop from each name. */
  strip: number
  /** Drops all of them. */
  flatten: boolean
  /** Names or patterns; all members if empty. */
  only: string[]
  excluded: string[]
  keepOwners: boolean
  keepModes: boolean
}

/** Options of tar and unzip that ask for what happens anyway, or that have no effect on unpacking. */
const IDLE_OPTIONS = {
  tar: /^(?:-?[xvfzjJaZpo]+|--(?:extract|verbose|g(?:un)?zip|bzip2|xz|lzma|lzip|zstd|auto-compress|overwrite|wildcards|same-owner|(?:preserve|same)-permissions|(?:owner|group)=.*|warning=.*))$/,
  zip: /^-[oqj]+$/,
}

/** Reads options meant for tar or unzip. Neither is run, since neither can be kept inside the target. */
export function parseOptions(written: string, format: ArchiveFormat): Selection {
  const selection: Selection = { strip: 0, flatten: false, only: [], excluded: [], keepOwners: true, keepModes: true }
  const words = splitWords(written, "'options'")
  const count = words.length
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const first = words.length === count - 1
    const [name = '', value] = word.split(/=(.*)/s)
    if (format === 'tar' && /^--strip(?:-components)?$/.test(name)) selection.strip = countOf(value ?? words.shift())
    else if (format === 'tar' && name === '--exclude') selection.excluded.push(value ?? words.shift() ?? '')
    else if (format === 'tar' && word === '--no-same-owner') selection.keepOwners = false
    else if (format === 'tar' && word === '--no-same-permissions') selection.keepModes = false
    else if (!word.startsWith('-') && !(first && format === 'tar')) selection.only.push(word.replace(/\/+$/, ''))
    else if (!IDLE_OPTIONS[format].test(word))
      throw new BrineError('unsupported', `Brine does not support the ${format} option '${name}'`)
    else if (format === 'zip') selection.flatten ||= word.includes('j')
    else if (!word.startsWith('--') && word.includes('o')) selection.keepOwners = false
  }
  return selection
}

function countOf(written = ''): number {
  if (!/^\d+$/.test(written)) throw new BrineError('invalid', '--strip-components needs a number')
  return Number(written)
}

export function isSelected(name: string, { only, excluded }: Selection): boolean {
  const parts = name.split('/').filter((part) => part !== '')
  const ancestry = parts.map((_, index) => parts.slice(0, index + 1).join('/'))
  const matches = (pattern: string): boolean => ancestry.some((path) => fnmatch(path, pattern))
  return (
    (only.length === 0 || only.some(matches)) &&
    !excluded.some((pattern) => matches(pattern) || matches(`*/${pattern}`))
  )
}

/** The parts of a member's path below the target, where `.` may still be one. Throws if they could lead out of it. */
export function partsOf(name: string, { strip, flatten }: Selection): string[] {
  const parts = name.split('/').filter((part) => part !== '')
  if (parts.includes('..') || name.includes('\0'))
    throw new BrineError('denied', `the member ${JSON.stringify(name)} would be written outside the target`)
  return parts.slice(flatten ? -1 : strip)
}
