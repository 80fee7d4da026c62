import { BrineError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { joinLines, linesWithEndings } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, oneOf, refine, text } from '../../../shared/data/params/types.ts'
import { compileRegex, RegexFlag } from '../../../shared/data/python/regex.ts'
import { comesFirst } from './add-lines.ts'
import { indexOfWhole, standsAlone } from './words.ts'

const modes = oneOf('ensure', 'replace', 'delete', 'insert')

export const LINE_PARAMS = {
  content: optional(text, 'The line.'),
  match: optional(text, 'Text or a regular expression in the line to replace or delete. `content` if left out.'),
  mode: required(
    refine(text, modes.label, (word) => modes.read(word.toLowerCase())),
    'What to do.',
  ),
  location: optional(text, 'Where `insert` puts the line: `start` or `end`. The other modes ignore it.'),
  before: optional(text, 'Text or a regular expression in the line that is to follow.'),
  after: optional(text, 'Text or a regular expression in the line that is to come first.'),
  show_changes: defaulted(flag, true, 'Reports a diff.'),
  backup: defaulted(
    either(
      flag,
      refine(text, 'any text', () => true),
    ),
    false,
    'Keeps the old file, with the time added to its name.',
  ),
  quiet: defaulted(flag, false, 'Makes the execution function accept a missing file.'),
  indent: defaulted(flag, true, 'Indents the line like its neighbour.'),
}

type LineEdit = Args<typeof LINE_PARAMS> & {
  /** The lines that other states keep in the file, which may stand between this line and its place. */
  readonly linesOfOthers?: ReadonlySet<string>
}

export function editLine(before: string, edit: LineEdit): string {
  if (edit.mode !== 'delete' && edit.content === undefined)
    throw new BrineError('invalid', 'Content can only be empty if mode is "delete"')
  const lines = linesWithEndings(before).map((line) => line.replace(/\n$/, ''))
  const edited = EDITS[edit.mode](lines, edit)
  const after = joinLines(edited)
  const lostLastLine = edit.mode === 'delete' && edited.at(-1) !== lines.at(-1)
  const lacksFinalNewline = before !== '' && !before.endsWith('\n') && !lostLastLine
  return lacksFinalNewline && !edit.content?.endsWith('\n') ? after.slice(0, -1) : after
}

export function timeSuffix(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000)
  return `.${local.toISOString().slice(0, 19).replace(/[T:]/g, '-')}`
}

const EDITS: Record<LineEdit['mode'], (lines: readonly string[], edit: LineEdit) => readonly string[]> = {
  delete: (lines, edit) => {
    const isTarget = edit.match ? matches : matchesWhole
    return lines.filter((line) => !isTarget(line, targetOf(edit)))
  },

  /** Stops at a line that still matches once it is replaced, since every later run would stop there too. */
  replace(lines, edit) {
    let settled = false
    return lines.map((line) => {
      if (settled || !matches(line, targetOf(edit))) return line
      const replacement = shaped(edit, line)
      settled = replacement.split('\n').some((each) => matches(each, targetOf(edit)))
      return replacement
    })
  },

  insert(lines, edit) {
    if (edit.location === 'start') return insertBefore(lines, 0, shaped({ ...edit, indent: false }), edit, 'after')
    if (edit.location === 'end') return insertBefore(lines, lines.length, shaped(edit), edit, 'before')
    if (edit.location !== undefined) throw new BrineError('invalid', '"location" must be start or end')
    if (edit.before === undefined && edit.after === undefined)
      throw new BrineError('invalid', 'On insert either "location" or "before/after" conditions are required.')
    const [first, last] = [onlyMatch(lines, edit, 'after'), onlyMatch(lines, edit, 'before')]
    if (last !== undefined) return insertBefore(lines, last, shaped(edit, lines[last]), edit, 'before')
    if (first !== undefined) return insertBefore(lines, first + 1, shaped(edit, lines[first]), edit, 'after')
    throw new BrineError('unavailable', 'Neither before or after was found in file')
  },

  ensure(lines, edit) {
    const [first, last] = [onlyMatch(lines, edit, 'after'), onlyMatch(lines, edit, 'before')]
    if (first !== undefined && last !== undefined) return ensureBetween(lines, first, last, edit)
    if (last !== undefined) return insertBefore(lines, last, shaped(edit, lines[last - 1]), edit, 'before')
    if (first !== undefined) return insertBefore(lines, first + 1, shaped(edit, lines[first]), edit, 'after')
    const code = edit.before === undefined && edit.after === undefined ? 'invalid' : 'unavailable'
    throw new BrineError(code, 'Unable to ensure the line: neither "before" nor "after" matches a line of the file')
  },
}

function targetOf({ match, before, after, content }: LineEdit): string | undefined {
  return match || (before === undefined && after === undefined ? content : undefined)
}

function matches(line: string, pattern: string | undefined): boolean {
  if (!pattern) return false
  return `${line}\n`.includes(pattern) || compileRegex(pattern, RegexFlag.DOTALL).test(`${line}\n`)
}

/** For `content`, which is written as a line: deleting `allow host1` is no reason to delete `allow host10`. */
function matchesWhole(line: string, content: string | undefined): boolean {
  if (!content) return false
  if (indexOfWhole(`${line}\n`, content) >= 0) return true
  const found = unlessRefused(() => compileRegex(content, RegexFlag.DOTALL))?.finditer(`${line}\n`) ?? []
  return found.some(({ start, end }) => standsAlone(line, start, end))
}

/** The line that `before` or `after` picks. Lines that this state or another adds may match too, and do not count. */
function onlyMatch(lines: readonly string[], edit: LineEdit, side: 'before' | 'after'): number | undefined {
  const all = lines.flatMap((line, index) => (matches(line, edit[side]) ? [index] : []))
  if (all.length <= 1) return all[0]
  const textAt = (index: number): string => lines[index]?.trim() ?? ''
  const own = edit.content?.split('\n').map((line) => line.trim()) ?? []
  const notOwn = all.filter((index) => !own.includes(textAt(index)))
  const exact = notOwn.filter((index) => textAt(index) === edit[side]?.trim())
  const notAdded = notOwn.filter((index) => !edit.linesOfOthers?.has(textAt(index)))
  const found = [notOwn, exact, notAdded].find(({ length }) => length === 1)
  if (found === undefined)
    throw new BrineError('invalid', `Found more than expected occurrences in "${side}" expression`)
  return found[0]
}

function shaped({ content = '', indent }: LineEdit, neighbour = ''): string {
  const line = content.endsWith('\n') ? content.slice(0, -1) : content.trimEnd()
  return indent ? (/^[ \t]*/.exec(neighbour)?.[0] ?? '') + line.trimStart() : line
}

/** Inserts at `index`, unless the line is already on that `side` of it. */
function insertBefore(
  lines: readonly string[],
  index: number,
  line: string,
  edit: LineEdit,
  side: 'before' | 'after',
): readonly string[] {
  const comparable = (each: string): string => (edit.indent ? each.trim() : each.trimEnd())
  const isSame = (a: string, b: string): boolean => comparable(a) === comparable(b)
  const others = edit.linesOfOthers ?? new Set()
  const isThere =
    side === 'before'
      ? comesFirst(line.split('\n').reverse(), lines.slice(0, index).reverse(), others, isSame)
      : comesFirst(line.split('\n'), lines.slice(index), others, isSame)
  return isThere ? lines : lines.toSpliced(index, 0, line)
}

function ensureBetween(lines: readonly string[], first: number, last: number, edit: LineEdit): readonly string[] {
  const line = shaped(edit, lines[first])
  const between = lines.slice(first + 1, last)
  if (between.some((each) => each.trim() === line.trim()) && between.length > 1) return lines
  if (`\n${between.join('\n')}\n`.includes(`\n${line}\n`) && between.length > 0) return lines
  const isStale = (each: string): boolean => each.trim() === line.trim() || !edit.linesOfOthers?.has(each.trim())
  if (last <= first || between.filter(isStale).length > 1)
    throw new BrineError('invalid', 'Found more than one line between boundaries "before" and "after".')
  return between.some(isStale)
    ? lines.with(first + 1 + between.findIndex(isStale), line)
    : lines.toSpliced(last, 0, line)
}
