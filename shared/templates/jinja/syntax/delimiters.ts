import { invalid } from '../../../data/python/errors.ts'
import { WHITESPACE } from '../../../data/python/regex-syntax.ts'
import type { Syntax } from './options.ts'

export type Opening = 'raw' | 'block' | 'variable' | 'comment' | 'lineStatement' | 'lineComment'

/** The patterns that one set of options gives the lexer. */
export interface Delimiters {
  /** Finds the next opening. The group at `1 + index` holds the `-` or `+` sign of `openings[index]`. */
  readonly opening: RegExp
  readonly openings: readonly Opening[]
  readonly blockEnd: RegExp
  readonly variableEnd: RegExp
  readonly lineStatementEnd: RegExp
  readonly commentEnd: RegExp
  /** Its group holds the sign of the `endraw` tag's opening. */
  readonly rawEnd: RegExp
}

const SPACES = `[${WHITESPACE}]*`
const SIGN = '([-+]?)'

export function delimitersOf(syntax: Syntax): Delimiters {
  checkSyntax(syntax)
  const blockStart = quote(syntax.blockStart)
  const blockEnd = quote(syntax.blockEnd)
  const variableEnd = quote(syntax.variableEnd)
  const closing = (end: string): string => `(?:\\+${end}|-${end}${SPACES}|${end}${syntax.trimBlocks ? '\\n?' : ''})`
  const starts: [Opening, string | null, string][] = [
    ['variable', syntax.variableStart, ''],
    ['lineStatement', syntax.lineStatementPrefix, '(?<![^\\n])[ \\t\\v]*'],
    ['lineComment', syntax.lineCommentPrefix, '(?<![^\\S\\n])[^\\S\\n]*'],
    ['comment', syntax.commentStart, ''],
    ['block', syntax.blockStart, ''],
  ]
  const longestFirst = starts.filter(([, mark]) => mark).sort(([, a], [, b]) => (b?.length ?? 0) - (a?.length ?? 0))
  const raw = `${blockStart}${SIGN}\\s*raw\\s*(?:-${blockEnd}${SPACES}|${blockEnd})`
  return {
    opening: new RegExp([raw, ...longestFirst.map(([, mark, lead]) => lead + quote(mark ?? '') + SIGN)].join('|'), 'g'),
    openings: ['raw', ...longestFirst.map(([opening]) => opening)],
    blockEnd: new RegExp(closing(blockEnd), 'y'),
    variableEnd: new RegExp(`-${variableEnd}${SPACES}|${variableEnd}`, 'y'),
    lineStatementEnd: /\s*(?:\n|$)/y,
    commentEnd: new RegExp(closing(quote(syntax.commentEnd)), 'g'),
    rawEnd: new RegExp(`${blockStart}${SIGN}\\s*endraw\\s*${closing(blockEnd)}`, 'g'),
  }
}

function checkSyntax(syntax: Syntax): void {
  const starts = [syntax.blockStart, syntax.variableStart, syntax.commentStart]
  if ([...starts, syntax.blockEnd, syntax.variableEnd, syntax.commentEnd].includes(''))
    throw invalid("Jinja's start and end strings must not be empty")
  if (new Set(starts).size < starts.length) throw invalid('block, variable and comment start strings must be different')
  if (!['\n', '\r\n', '\r'].includes(syntax.newlineSequence))
    throw invalid('newline_sequence must be one of \\n, \\r\\n and \\r')
}

function quote(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}
