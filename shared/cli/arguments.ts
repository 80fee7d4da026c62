import { unlessRefused } from '../base/errors/brine-error.ts'
import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import { parseYaml } from '../data/yaml/load.ts'
import type { Arguments } from '../protocol/job.ts'

const KEYWORD = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)(.*)$/su

export function isKeyword(word: string): boolean {
  return KEYWORD.test(word)
}

/** Reads a function's arguments as Salt's commands do: `name=value` is a keyword, and values are YAML, but for the keywords in `unparsed`. */
export function parseArguments(words: readonly string[], unparsed: readonly string[] = []): Arguments {
  const positional: Value[] = []
  const named = new Dict()
  for (const word of words) {
    const [, name, value = ''] = KEYWORD.exec(word) ?? []
    if (name === undefined) positional.push(parseWord(word))
    else named.set(name, unparsed.includes(name) ? value : parseWord(value))
  }
  return { positional, named }
}

/** The same for the list that a peer call is given, in which an item may be data already, or a dict of keywords. */
export function parseArgumentList(items: readonly Value[]): Arguments {
  const positional: Value[] = []
  const named = new Dict()
  for (const item of items) {
    if (typeof item === 'string') {
      const parsed = parseArguments([item])
      positional.push(...parsed.positional)
      named.update(parsed.named)
    } else if (item instanceof Dict && item.get('__kwarg__') === true) named.update(item).delete('__kwarg__')
    else positional.push(item)
  }
  return { positional, named }
}

/** YAML applies only where the word is plainly meant as data, so that `echo a: b # c` stays a command. */
export function parseWord(word: string): Value {
  if (word === 'None') return null
  if (/^\s*(---|\.\.\.)?\s*$|^[\d_]*_[\d_]*$/.test(word)) return word
  const bracketed = /^[[{]/.test(word)
  if (!bracketed && (/[\t\r\n]|^[!|>&*]/.test(word) || word.includes('#'))) return word
  const value = unlessRefused(() => parseYaml(word))
  if (value === undefined) return word
  return (value instanceof Dict || Array.isArray(value)) && !bracketed ? word : value
}
