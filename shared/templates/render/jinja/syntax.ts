import { unlessRefused } from '../../../base/errors/brine-error.ts'
import { loadJson } from '../../../data/json/load.ts'
import { flag, nonEmptyText, oneOf, readAs, text, type ValueType } from '../../../data/params/types.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import type { Logger } from '../../../system/log/logger.ts'
import type { Syntax } from '../../jinja/syntax/options.ts'

/** Each of Jinja's options, by the name that it has in `jinja_env`. */
const SYNTAX_OPTIONS = new Map<string, (read: <T>(type: ValueType<T>) => T) => Partial<Syntax>>([
  ['block_start_string', (read) => ({ blockStart: read(nonEmptyText) })],
  ['block_end_string', (read) => ({ blockEnd: read(nonEmptyText) })],
  ['variable_start_string', (read) => ({ variableStart: read(nonEmptyText) })],
  ['variable_end_string', (read) => ({ variableEnd: read(nonEmptyText) })],
  ['comment_start_string', (read) => ({ commentStart: read(nonEmptyText) })],
  ['comment_end_string', (read) => ({ commentEnd: read(nonEmptyText) })],
  ['line_statement_prefix', (read) => ({ lineStatementPrefix: read(text) || null })],
  ['line_comment_prefix', (read) => ({ lineCommentPrefix: read(text) || null })],
  ['trim_blocks', (read) => ({ trimBlocks: read(flag) })],
  ['lstrip_blocks', (read) => ({ lstripBlocks: read(flag) })],
  ['keep_trailing_newline', (read) => ({ keepTrailingNewline: read(flag) })],
  ['newline_sequence', (read) => ({ newlineSequence: read(oneOf('\n', '\r\n', '\r')) })],
])

const SALT_SYNTAX: Partial<Syntax> = { dataFormats: ['yaml', 'json', 'text'] }

export function syntaxFrom(options: Dict, log: Logger): Partial<Syntax> {
  if (options.size === 0) return SALT_SYNTAX
  const syntax = { ...SALT_SYNTAX }
  for (const [key, value] of options) {
    const name = str(key).toLowerCase()
    const option = SYNTAX_OPTIONS.get(name)
    if (option === undefined) log.warning(`Jinja has no option '${name}'`)
    else if (value !== null)
      Object.assign(
        syntax,
        option((type) => readAs(type, value, `the Jinja option '${name}'`)),
      )
  }
  return syntax
}

interface Header {
  readonly options: Dict
  readonly line: number
  /** The template without that line. */
  readonly rest: string
}

/** A `#jinja2: {"trim_blocks": true}` line, which comes first or straight after the `#!` line. */
export function readHeader(file: string, template: string, log: Logger): Header | undefined {
  const [whole, shebang = '', json = ''] = /^(#!(?!\/).*\r?\n)?#jinja2:(.*)(?:\r?\n|$)/.exec(template) ?? []
  if (whole === undefined) return undefined
  const options = unlessRefused(() => loadJson(json))
  if (options instanceof Dict)
    return { options, line: shebang === '' ? 1 : 2, rest: shebang + template.slice(whole.length) }
  log.warning(`${file}: the #jinja2: line is ignored, because what follows the colon is not a JSON object`)
  return undefined
}
