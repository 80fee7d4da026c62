import { LRUCache } from 'lru-cache'
import type { TemplateSource } from '../runtime/environment.ts'
import type { Program } from '../runtime/session.ts'
import { type Delimiters, delimitersOf } from '../syntax/delimiters.ts'
import { tokenize } from '../syntax/lexer.ts'
import { DEFAULT_SYNTAX, type Syntax } from '../syntax/options.ts'
import { parseTemplate } from '../syntax/parser.ts'
import { normalizeSource, SourceText } from '../syntax/source-text.ts'
import { TokenStream } from '../syntax/token-stream.ts'
import { compileProgram } from './statements.ts'

/** One set of syntax options, ready for use. */
export interface Dialect {
  readonly syntax: Syntax
  readonly delimiters: Delimiters
}

/** About what one token takes once compiled. */
const BYTES_PER_TOKEN = 200

const dialects = new LRUCache<string, Dialect>({ max: 32 })

/** By text. The same text is rarely read in two dialects; where it is, each has its entry in the inner map. */
const programs = new LRUCache<string, WeakMap<Dialect, Program>>({ maxSize: 64 * 2 ** 20 })

export function dialectOf(options: Partial<Syntax> = {}): Dialect {
  const key = JSON.stringify(options)
  let dialect = dialects.get(key)
  if (dialect === undefined) {
    // Going through the key leaves out the options that are present but undefined.
    const syntax: Syntax = { ...DEFAULT_SYNTAX, ...JSON.parse(key) }
    dialect = { syntax, delimiters: delimitersOf(syntax) }
    dialects.set(key, dialect)
  }
  return dialect
}

export function compileCached({ file, text }: TemplateSource, dialect: Dialect): Program {
  const byDialect = programs.get(text) ?? new WeakMap()
  let program = byDialect.get(dialect)
  if (program === undefined) {
    const { syntax, delimiters } = dialect
    const source = new SourceText(file, normalizeSource(text, syntax.keepTrailingNewline))
    const tokens = tokenize(source, syntax, delimiters)
    program = compileProgram(source, parseTemplate(new TokenStream(source, tokens), syntax.dataFormats))
    programs.set(text, byDialect.set(dialect, program), {
      size: 2 * text.length + BYTES_PER_TOKEN * (tokens.length + 1),
    })
  }
  return program
}
