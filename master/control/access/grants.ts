// How `publisher_acl`, `external_auth` and `peer` write names, targets, functions and arguments.

import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { anything, dict, listOf, mapOf, oneOrMore, readAs, text } from '../../../shared/data/params/types.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'

export type Matcher = (text: string) => boolean

export interface Grant {
  /** A compound target. */
  readonly target: string
  /** Whether it is written as `.*`, which is every function with any arguments. */
  readonly unlimited: boolean
  allows(call: Call): boolean
}

export function within<T>(subject: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw error instanceof BrineError ? new BrineError(error.code, `${subject}: ${error.message}`) : error
  }
}

export function readGrants(entry: Value, nodegroups: Dict): Grant[] {
  if (!(entry instanceof Dict)) return [grantOf('*', entry)]
  const [target, functions] = soleEntry(entry, 'a target')
  refuseMasterGrants(target)
  parseTarget(target, 'compound', { nodegroups })
  return readAs(oneOrMore(anything), functions, `what follows '${target}'`).map((each) => grantOf(target, each))
}

function grantOf(target: string, entry: Value): Grant {
  return { target, unlimited: entry === '.*', allows: readFunction(entry) }
}

export function readFunction(entry: Value): Grant['allows'] {
  if (!(entry instanceof Dict)) {
    const pattern = readAs(text, entry, 'a function')
    refuseMasterGrants(pattern)
    const matches = wholeMatcher(pattern)
    return ({ fun }) => matches(fun)
  }
  const [pattern, alternatives] = soleEntry(entry, 'a function')
  if (pattern === 'args' || pattern === 'kwargs')
    throw new BrineError('invalid', "a function with arguments must be under a target, such as '*'")
  const conditions = readAs(oneOrMore(dict), alternatives, `the arguments of '${pattern}'`).map(readArguments)
  const allowsFunction = readFunction(pattern)
  return (call) => allowsFunction(call) && conditions.some((allows) => allows(call))
}

/** Allows just the arguments that are listed. One more, such as `env` or `pillar`, could undo the restriction. */
function readArguments(condition: Dict): Grant['allows'] {
  refuseOtherKeys(condition.keys().map(str), ['args', 'kwargs'])
  const args = readAs(listOf(anything), condition.get('args') ?? [], "'args'").map(argumentMatcher)
  const kwargs = Array.from(
    readAs(mapOf(anything), condition.get('kwargs') ?? new Dict(), "'kwargs'"),
    ([name, pattern]) => ({ name, matches: argumentMatcher(pattern) }),
  )
  return ({ positional, named }) =>
    positional.length === args.length &&
    named.size === kwargs.length &&
    args.every((matches, index) => matches(positional[index])) &&
    kwargs.every(({ name, matches }) => matches(named.get(name)))
}

/** None stands for any value. */
function argumentMatcher(pattern: Value): (given: Value | undefined) => boolean {
  const matches = pattern === null ? () => true : wholeMatcher(readAs(text, pattern, "an argument's pattern"))
  return (given) => given !== undefined && matches(str(given))
}

export function wholeMatcher(pattern: string): Matcher {
  const regex = within(`'${pattern}'`, () => compileRegex(pattern))
  return (given) => regex.fullmatch(given) !== undefined
}

/** A wildcard or a regular expression, whichever matches. */
export function nameMatcher(pattern: string): Matcher {
  const asGlob = compileGlob(pattern)
  // As a regular expression, `a.b` would also be the user `axb`.
  if (isPlainName(pattern)) return asGlob
  try {
    const asRegex = wholeMatcher(pattern)
    return (name) => asGlob(name) || asRegex(name)
  } catch (error) {
    if (hasCode(error, 'invalid')) return asGlob
    throw error
  }
}

/** For LDAP's names, which are in lower case. What follows a backslash is no letter of one: `\W` is not `\w`. */
export function lowerCaseMatcher(pattern: string): Matcher {
  return nameMatcher(pattern.replace(/(\\.)|[^\\]+/g, (part, escaped) => escaped ?? part.toLowerCase()))
}

export function isPlainName(pattern: string): boolean {
  return /^\w[\w.@-]*$/.test(pattern)
}

export function soleEntry(entry: Dict, kind: string): [string, Value] {
  const [first, ...others] = entry
  if (first === undefined || others.length > 0)
    throw new BrineError('invalid', `each item must name ${kind} and no more; check its indentation`)
  return [readAs(text, first[0], kind), first[1]]
}

export function refuseOtherKeys(keys: Iterable<string>, known: readonly string[]): void {
  const other = [...keys].find((key) => !known.includes(key))
  if (other !== undefined) throw new BrineError('invalid', `'${other}' is neither '${known.join("' nor '")}'`)
}

function refuseMasterGrants(word: string): void {
  if (word.startsWith('@'))
    throw new BrineError('unsupported', `'${word}' is not supported here: only functions on minions can be granted`)
}
