import { BrineError } from '../../../shared/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/params/params.ts'
import { either, flag, oneOf, refine, text } from '../../../shared/params/types.ts'
import { compileRegex, RegexFlag } from '../../../shared/python/regex.ts'
import { joinLines, linesWithEndings } from '../../../shared/text/lines.ts'

const modes = oneOf('ensure', 'replace', 'delete', 'insert')

export const LINE_PARAMS = {
  content: optional(text, 'The line.'),
  match: optional(text, 'Text or a regular expression in the line to replace or delete. `content` if left out.'),
  mode: required(
    refine(text, modes.label, (word) => modes.read(word.toLowerCase())),
    'What to do.',
  ),
  location: optional(oneOf('start', 'end'), 'Where in the file to insert.'),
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

type LineEdit = Args<typeof LINE_PARAMS>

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
  delete: (lines, edit) => lines.filter((line) => !matches(line, targetOf(edit))),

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
    if (edit.before === undefined && edit.after === undefined)
      throw new BrineError('invalid', 'On insert either "location" or "before/after" conditions are required.')
    const [first, last] = [onlyMatch(lines, edit, 'after'), onlyMatch(lines, edit, 'before')]
    if (last !== undefined) return insertBefore(lines, last, shaped(edit, lines[last]), edit, 'before')
    if (first !== undefined) return insertBefore(lines, first + 1, shaped(edit, lines[first]), edit, 'after')
    throw new BrineError('unavailable', 'Neither before or after was found in file')
  },

  ensure(lines, edit) {
    const [first, last] = [onlyMatch(lines, edit, 'after'), onlyMatch(lines, edit, 'before')]
    if (first !== undefined && last !== undefined) return ensureBetween(lines, first, last, shaped(edit, lines[first]))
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

/** The line that `before` or `after` picks. The line being added may match too, and does not count. */
function onlyMatch(lines: readonly string[], edit: LineEdit, side: 'before' | 'after'): number | undefined {
  const all = lines.flatMap((line, index) => (matches(line, edit[side]) ? [index] : []))
  const found = all.length > 1 ? all.filter((index) => lines[index]?.trim() !== edit.content?.trim()) : all
  if (all.length > 1 && found.length !== 1)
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
  const count = line.split('\n').length
  const there = side === 'before' ? lines.slice(Math.max(index - count, 0), index) : lines.slice(index, index + count)
  const comparable = (each: string): string => (edit.indent ? each.trim() : each.trimEnd())
  return there.length === count && comparable(there.join('\n')) === comparable(line)
    ? lines
    : lines.toSpliced(index, 0, line)
}

function ensureBetween(lines: readonly string[], first: number, last: number, line: string): readonly string[] {
  const between = lines.slice(first + 1, last)
  if (between.some((each) => each.trim() === line.trim()) && between.length > 1) return lines
  if (between.join('\n') === line && between.length > 0) return lines
  if (last <= first || between.length > 1)
    throw new BrineError('invalid', 'Found more than one line between boundaries "before" and "after".')
  return lines.toSpliced(first + 1, between.length, line)
}
