// A compound call runs several functions as one job. As in Salt, commas join their names, and each has a list of its own
// among the arguments, which ends with its keywords.

import { BrineError } from '../base/errors/brine-error.ts'
import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Call } from './job.ts'

const KEYWORDS_MARK = '__kwarg__'

export function isCompound(fun: string): boolean {
  return fun.includes(',')
}

/** The functions that a job runs. */
export function functionsOf(fun: string): string[] {
  return fun.split(',')
}

export function callsStateFunction(fun: string): boolean {
  return functionsOf(fun).some((name) => name.startsWith('state.'))
}

export function compoundOf(calls: readonly Call[]): Call {
  const listOf = ({ positional, named }: Call): Value[] =>
    named.size === 0 ? [...positional] : [...positional, Dict.of({ [KEYWORDS_MARK]: true }).update(named)]
  return { fun: calls.map(({ fun }) => fun).join(), positional: calls.map(listOf), named: new Dict() }
}

/** Each function that a call runs, with its arguments. Whatever judges a call by its function must judge all of these. */
export function partsOf(call: Call): Call[] {
  if (!isCompound(call.fun)) return [call]
  const names = functionsOf(call.fun)
  const lists = call.positional.filter((list) => Array.isArray(list))
  if (call.named.size > 0 || lists.length < call.positional.length || lists.length !== names.length)
    throw new BrineError('invalid', 'a compound call takes one list of arguments for each of its functions')
  return lists.map((list, index) => {
    const named = new Dict(list.filter(holdsKeywords).flatMap((keywords) => [...keywords]))
    named.delete(KEYWORDS_MARK)
    return { ...call, fun: names[index] ?? '', positional: list.filter((each) => !holdsKeywords(each)), named }
  })
}

function holdsKeywords(argument: Value): argument is Dict {
  return argument instanceof Dict && argument.get(KEYWORDS_MARK) === true
}
