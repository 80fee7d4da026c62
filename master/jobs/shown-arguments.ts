import { BrineError } from '../../shared/errors/brine-error.ts'
import { type Arguments, decodeArguments } from '../../shared/protocol/job.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'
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

/** A job's arguments as the history and events show them, in Salt's shape, and masked by `secret_keys`. */
export function argumentList(args: Uint8Array, secretKeys: readonly string[]): Value[] {
  const { positional, named } = readArguments(args) ?? { positional: ['<malformed arguments>'], named: new Dict() }
  const list = named.size === 0 ? [...positional] : [...positional, Dict.of({ __kwarg__: true }).update(named)]
  const secrets = new Secrets(secretKeys).addUnderKeys(list)
  return list.map((argument) => secrets.mask(argument))
}

/** Whether a job's results may hold secrets as they are, and so are for the one who asked. */
export function isUnmasked({ fun, args }: { readonly fun: string; readonly args: Uint8Array }): boolean {
  return asksToUnmask(fun, readArguments(args)?.named ?? new Dict())
}
