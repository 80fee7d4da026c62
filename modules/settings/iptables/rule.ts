import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { oneOrMore, readAs } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import { line } from '../../api/argument-types.ts'

const SYNONYMS = new Map(Object.entries({ target: 'jump', j: 'jump', proto: 'protocol', name_: 'name' }))
const NEGATION = /^(?:!|not\b)\s*/
/** Free text, which is one argument whatever it holds. */
const TEXT_OPTION = /^comment$|log-prefix$/

/** The arguments of iptables for a rule that is given as keywords. An option follows the match or target that it belongs to. */
export function buildRule(keywords: Dict): string[] {
  const isPolicy = keywords.get('match') === 'policy'
  const options = new Map<string, string[]>()
  for (const [written, value] of keywords) {
    const key = str(written)
    if (!/^[A-Za-z][\w-]*$/.test(key))
      throw new BrineError('invalid', `${JSON.stringify(key)} is not an option of iptables`)
    const name = isPolicy && key === 'proto' ? key : (SYNONYMS.get(key) ?? key)
    options.set(name, readAs(oneOrMore(line), value ?? '', `the option '${key}'`))
  }
  const take = (key: string): string[] | undefined => {
    const values = options.get(key)
    options.delete(key)
    return values
  }
  const matches = take('match')?.flatMap((each) => each.split(',').map((name) => name.trim())) ?? []
  const emit = (key: string, flag = key.length === 1 ? `-${key}` : `--${key}`) => optionWords(key, flag, take(key))
  const load = (match: string, ...keys: string[]) =>
    keys.some((key) => options.has(key)) && !matches.includes(match) ? ['-m', match] : []
  return [
    ...emit('if', '-i'),
    ...emit('of', '-o'),
    ...emit('protocol', '-p'),
    ...matches.flatMap((match) => optionWords('match', '-m', [match])),
    ...(take('match-set') ?? []).flatMap((set) => ['-m', 'set', ...optionWords('match-set', '--match-set', [set])]),
    ...load('state', 'connstate'),
    ...emit('connstate', '--state'),
    ...emit('dport'),
    ...emit('sport'),
    ...load('multiport', 'dports', 'sports'),
    ...emit('dports'),
    ...emit('sports'),
    ...load('comment', 'comment'),
    ...emit('comment'),
    ...(options.get('set')?.join('') ? emit('set', '--match-set') : []),
    ...emit('jump'),
    ...[...options.keys()].flatMap((key) => emit(key)),
  ]
}

function optionWords(key: string, flag: string, values: readonly string[] | undefined): string[] {
  if (values === undefined) return []
  if (TEXT_OPTION.test(key)) return [flag, values.join(',').replace(/^"(.*)"$/, '$1')]
  const words = splitWords(values.map((value) => value.replace(NEGATION, '')).join(','), `the value of '${key}'`)
  if (words.some((word) => /^-\D/.test(word)))
    throw new BrineError('invalid', `the value of '${key}' cannot hold another option`)
  return [...(values.some((value) => NEGATION.test(value)) ? ['!'] : []), flag, ...words]
}
