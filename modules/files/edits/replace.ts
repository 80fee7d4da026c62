import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { terminated } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, either, flag, integer, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { compileRegex, escapeRegex, RegexFlag, regexFlagNamed } from '../../../shared/data/python/regex.ts'
import { orNothing } from '../../api/argument-types.ts'

const regexFlags = either(
  orNothing(integer, 0),
  refine(oneOrMore(refine(text, 'a flag', regexFlagNamed)), 'names of flags, such as IGNORECASE', (flags) =>
    flags.reduce((all, each) => all | each, 0),
  ),
)

export const REPLACE_PARAMS = {
  pattern: required(text, 'A Python regular expression.'),
  repl: required(text, 'What to put in place of each match.'),
  count: defaulted(integer, 0, 'The most matches to replace; 0 for all.'),
  flags: defaulted(regexFlags, RegexFlag.MULTILINE, "The flags of Python's `re`."),
  bufsize: optional(anything, 'Has no effect: the whole file is searched.'),
  append_if_not_found: defaulted(flag, false, 'Adds a last line if nothing matches.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds a first line if nothing matches.'),
  not_found_content: optional(text, 'The line to add. `repl` if left out.'),
}

export const BACKSLASH_PARAM = defaulted(flag, false, 'Takes the backslashes in `repl` as they are.')

type Replacement = Args<typeof REPLACE_PARAMS> & { readonly backslash_literal: boolean }

/**
 * For the state, which runs again and again: a match that lies within a copy of its own replacement is done already, as
 * `Port 22` is in `Port 2222`. So is one that would go on growing by what it has just been given. A line that is added
 * gets the replacement that the next run would give it.
 */
export function replaceOnce(before: string, args: Replacement): string {
  const regex = compileRegex(args.pattern, args.flags)
  const expand = args.backslash_literal ? () => args.repl : regex.expander(args.repl)
  const text = addIfNotFound(before, args)
  return regex.sub(
    (match) => {
      const replacement = expand(match)
      const around = text.slice(Math.max(match.end - replacement.length, 0), match.start + replacement.length)
      if (replacement.length <= match.text.length) return replacement
      if (around.includes(replacement)) return match.text
      const next = repeatsInsertion(match.text, replacement) ? regex.search(replacement) : undefined
      const growsForever = next && expand(next).length > replacement.length
      return growsForever ? match.text : replacement
    },
    text,
    args.count,
  )
}

/** Whether `after` is `before` with a part of it doubled, as `"a quiet quiet"` is of `"a quiet"`. */
function repeatsInsertion(before: string, after: string): boolean {
  let at = 0
  while (at < before.length && before[at] === after[at]) at++
  const inserted = after.slice(at, at + after.length - before.length)
  return after.endsWith(before.slice(at)) && before.endsWith(inserted, at)
}

export function replaceText(before: string, args: Replacement): string {
  const replacement = args.backslash_literal ? () => args.repl : args.repl
  const added = addIfNotFound(before, args)
  return added === before ? compileRegex(args.pattern, args.flags).sub(replacement, before, args.count) : added
}

function addIfNotFound(before: string, args: Replacement): string {
  const { pattern, repl, flags, append_if_not_found: append, prepend_if_not_found: prepend } = args
  if (append && prepend) throw new BrineError('invalid', 'Only one of append and prepend_if_not_found is permitted')
  if (!(append || prepend) || compileRegex(pattern, flags).test(before)) return before
  const line = args.not_found_content ?? repl
  const lineFlags = (flags & RegexFlag.IGNORECASE) | RegexFlag.MULTILINE
  if (compileRegex(`^${escapeRegex(line)}\r?$`, lineFlags).test(before)) return before
  return prepend ? `${line}\n${before}` : `${terminated(before)}${line}\n`
}

/** Whether a search or replacement deals with carriage returns itself, and so has to see them. */
export function mentionsCarriageReturn(...patterns: string[]): boolean {
  return patterns.some((pattern) => /\r|\\(?:r|x0d|015)/i.test(pattern))
}
