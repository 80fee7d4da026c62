import { BrineError } from '../base/errors/brine-error.ts'
import { didYouMean } from '../base/errors/suggest.ts'
import { compileGlob, hasGlob } from '../data/python/glob.ts'
import { compileRegex } from '../data/python/regex.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import { asItems, isNumeric, sequenceItems, typeName, type Value } from '../data/values/value.ts'
import { contains, firstAddress, parseAddress, parseNetwork } from '../system/network/address.ts'
import { OPERATORS, parseCompound } from './compound.ts'
import { type Comparison, compileSubdictMatch } from './subdict.ts'
import { anyOf, byData, byId, namedIds, type Target } from './target.ts'
import { isTargetType, TARGET_TYPES, type TargetType } from './target-types.ts'
import { PREFIXED_WORD, splitParentheses } from './words.ts'

export interface TargetOptions {
  /** The `nodegroups` option: each a compound expression, or a list of its words, or a list of ids. */
  readonly nodegroups?: Dict | ReadonlyMap<string, Value>
  /** Between the keys of a grain or pillar target. */
  readonly delimiter?: string
}

interface Scope extends TargetOptions {
  /** The nodegroups that are being expanded, outermost first. */
  readonly enclosing: readonly string[]
}

const PREFIXES = new Map<string, TargetType>([
  ['G', 'grain'],
  ['P', 'grain_pcre'],
  ['I', 'pillar'],
  ['J', 'pillar_pcre'],
  ['L', 'list'],
  ['N', 'nodegroup'],
  ['S', 'ipcidr'],
  ['E', 'pcre'],
])

/** Checks and compiles a target, to be matched against many minions. `list` and `compound` also take a list. */
export function parseTarget(expression: Value, type = 'glob', options: TargetOptions = {}): Target {
  if (isTargetType(type)) return parse(expression, type, { ...options, enclosing: [] })
  throw new BrineError('invalid', `'${type}' is not a type of target.${didYouMean(type, TARGET_TYPES)}`)
}

function parse(expression: Value, type: TargetType, scope: Scope): Target {
  if (type === 'list') return namedIds(wordsOf(expression, /\s*,\s*/))
  if (type === 'compound')
    return parseCompound(compoundWords(expression).flatMap(splitParentheses), (word) => parseWord(word, scope))
  const text = textOf(expression)
  const subdict = (source: 'grains' | 'pillar', how: Comparison): Target =>
    byData(source, compileSubdictMatch(text, scope.delimiter ?? ':', how))
  switch (type) {
    case 'glob':
      return hasGlob(text) ? byId(compileGlob(text)) : namedIds([text])
    case 'pcre':
      return parseRegex(text)
    case 'grain':
      return subdict('grains', 'glob')
    case 'grain_pcre':
      return subdict('grains', 'regex')
    case 'pillar':
      return subdict('pillar', 'glob')
    case 'pillar_pcre':
      return subdict('pillar', 'regex')
    case 'pillar_exact':
      return subdict('pillar', 'exact')
    case 'ipcidr':
      return parseSubnet(text)
    case 'nodegroup':
      return parseNodegroup(text, scope)
  }
}

function textOf(expression: Value): string {
  if (typeof expression !== 'string' && !isNumeric(expression))
    throw new BrineError('invalid', `a target must be text (got ${typeName(expression)})`)
  // As a regular expression, an empty target (an unset shell variable, say) would match every minion.
  if (expression === '') throw new BrineError('invalid', 'a target cannot be empty')
  return str(expression)
}

function wordsOf(expression: Value, separator: RegExp): string[] {
  return sequenceItems(expression)?.map(textOf) ?? textOf(expression).trim().split(separator).filter(Boolean)
}

/** An item of a list is one word, which is how a pattern can hold a space, unless it has operators of its own. */
function compoundWords(expression: Value): string[] {
  return wordsOf(expression, /\s+/).flatMap((item) => {
    const words = wordsOf(item, /\s+/)
    return words.flatMap(splitParentheses).some((word) => /^(and|or|not)$/.test(word)) ? words : [item.trim()]
  })
}

/** Whether a nodegroup's word is meant as part of a compound target, even if it is not written as one must be. */
function looksCompound(word: string): boolean {
  const isSyntax = (token: string): boolean => /^(and|or|not|[-+|])$|\*|&|\|\||^!|^[a-z]\W?@/i.test(token)
  return OPERATORS.has(word) || /^[A-Z].?@/.test(word) || splitParentheses(word).some(isSyntax)
}

function parseWord(word: string, scope: Scope): Target {
  const [, letter, delimiter = ':', pattern = ''] = PREFIXED_WORD.exec(word) ?? []
  if (letter === undefined) return parse(word, 'glob', scope)
  const type = PREFIXES.get(letter)
  if (type === undefined) throw new BrineError('unsupported', 'Brine does not support range targets (R@)')
  return parse(pattern, type, { ...scope, delimiter })
}

function parseRegex(pattern: string): Target {
  const regex = compileRegex(pattern)
  return byId((id) => regex.match(id) !== undefined)
}

function parseSubnet(text: string): Target {
  const network = parseNetwork(text)
  if (network === undefined)
    throw new BrineError('invalid', 'a subnet target is an address, or a network such as 10.0.0.0/8')
  if (firstAddress(network).value !== network.value)
    throw new BrineError('invalid', 'a subnet target cannot have host bits set: write 10.0.0.0/8, not 10.0.0.1/8')
  return byData('grains', (grains) => {
    const listed = grains.get(`ipv${network.version}`) ?? []
    return asItems(listed).some((item) => {
      const address = typeof item === 'string' ? parseAddress(item) : undefined
      return address !== undefined && contains(network, address)
    })
  })
}

function parseNodegroup(name: string, scope: Scope): Target {
  const groups = new Map(Array.from(scope.nodegroups ?? new Dict(), ([key, group]) => [str(key), group]))
  const group = groups.get(name)
  if (group === undefined) throw new BrineError('not_found', `there is no nodegroup '${name}'`)
  const enclosing = [...scope.enclosing, name]
  if (scope.enclosing.includes(name))
    throw new BrineError('invalid', `nodegroups refer to each other in a circle: ${enclosing.join(' -> ')}`)
  const words = compoundWords(group)
  if (words.some(looksCompound)) return parse(words, 'compound', { ...scope, enclosing })
  // Bare words are ids, or regular expressions if they look like them.
  return anyOf(words.map((word) => (/[()[\]{}\\?]/.test(word) ? parseRegex(word) : parse(word, 'list', scope))))
}
