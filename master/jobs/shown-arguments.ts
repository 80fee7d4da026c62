import { BrineError } from '../../shared/errors/brine-error.ts'
import { type Arguments, decodeArguments } from '../../shared/protocol/job.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { Value } from '../../shared/values/value.ts'

/** The arguments of a `brine-call` come from a minion, and may be anything. */
export function readArguments(args: Uint8Array): Arguments | undefined {
  try {
    return decodeArguments(args)
  } catch (error) {
    if (error instanceof BrineError) return undefined
    throw error
  }
}

/** A job's arguments as the history and events show them, in Salt's shape. */
export function argumentList(args: Uint8Array): Value[] {
  const { positional, named } = readArguments(args) ?? { positional: ['<malformed arguments>'], named: new Dict() }
  return named.size === 0 ? [...positional] : [...positional, Dict.of({ __kwarg__: true }).update(named)]
}
