import { remember } from '../../base/collections/remember.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import { didYouMean } from '../../base/errors/suggest.ts'
import { deepCopy } from '../values/convert.ts'
import type { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import type { Args, Param, Params } from './params.ts'
import { readAs } from './types.ts'

export interface Signature<P extends Params = Params> {
  readonly name: string
  readonly params: P
  /** Arguments that Salt has and Brine lacks. Giving one is an error that says so. */
  readonly unsupported?: readonly string[]
  /** Set where Salt has another argument in the next place, so that a value is never taken for the wrong one. */
  readonly maxPositional?: number
}

/** Salt describes the job to a module in keywords such as `__pub_jid`, and modules pass theirs on to what they call. */
const JOB_KEYWORD_PREFIX = '__pub_'

/** Hears of a keyword that the signature does not have. */
type UnknownKeyword = (keyword: string, message: string) => void

const refuse: UnknownKeyword = (_keyword, message) => {
  throw new BrineError('invalid', message)
}

/** Matches a call's arguments to a signature, as Python would, and checks their types. */
export function bind<P extends Params>(
  signature: Signature<P>,
  positional: readonly Value[],
  named: Dict,
  onUnknown: UnknownKeyword = refuse,
): Args<P> {
  requireAtMost(signature.maxPositional ?? positional.length, positional, signature)
  const unbound = { positional: [...positional], named: named.copy() }
  const { entries, defaults } = prepared(signature.params)
  const args = { ...defaults }
  let keywordsName: string | undefined
  for (const { name, param, hasDefault } of entries) {
    if (param.kind === 'keywords') keywordsName = name
    else if (param.kind === 'rest') args[name] = unbound.positional.splice(0)
    else if (!hasDefault || unbound.positional.length > 0 || named.get(name) !== undefined)
      args[name] = readParam(param, take(unbound, name, signature), `argument '${name}' of ${signature.name}`)
  }
  requireAtMost(positional.length - unbound.positional.length, positional, signature)
  for (const [key, value] of unbound.named) {
    const keyword = str(key)
    if (signature.unsupported?.includes(keyword)) {
      if (value !== null)
        throw new BrineError('unsupported', `Brine does not support the argument '${keyword}' of ${signature.name}`)
    } else if (keywordsName === undefined && !keyword.startsWith(JOB_KEYWORD_PREFIX)) {
      onUnknown(
        keyword,
        `${signature.name} has no argument '${keyword}'.${didYouMean(keyword, Object.keys(signature.params))}`,
      )
    }
  }
  if (keywordsName !== undefined) args[keywordsName] = unbound.named
  return args as Args<P>
}

function requireAtMost(most: number, { length }: readonly Value[], { name }: Signature): void {
  if (length > most)
    throw new BrineError('invalid', `${name} takes at most ${most} positional arguments, but got ${length}`)
}

interface Prepared {
  readonly entries: readonly { name: string; param: Param; hasDefault: boolean }[]
  /** What each argument that `hasDefault` is when it is left out. */
  readonly defaults: Record<string, unknown>
}

const preparedParams = new WeakMap<Params, Prepared>()

/** Worked out once, because a state with fifty parameters is bound hundreds of times in a run. */
function prepared(params: Params): Prepared {
  return remember(preparedParams, params, () => {
    const entries = Object.entries(params).map(([name, param]) => {
      const absent = param.kind === 'defaulted' ? readParam(param, undefined, `the default of '${name}'`) : undefined
      // A function may change a list or dict, so each call gets its own.
      return { name, param, absent, hasDefault: param.kind !== 'required' && typeof absent !== 'object' }
    })
    return { entries, defaults: Object.fromEntries(entries.map(({ name, absent }) => [name, absent])) }
  })
}

function take(unbound: { positional: Value[]; named: Dict }, name: string, signature: Signature): Value | undefined {
  const byName = unbound.named.get(name)
  if (byName !== undefined) unbound.named.delete(name)
  // The master vouches for a job's keywords, such as `__pub_id`, and cannot tell one that is given by position.
  if (unbound.positional.length === 0 || name.startsWith(JOB_KEYWORD_PREFIX)) return byName
  if (byName !== undefined) throw new BrineError('invalid', `${signature.name} got two values for argument '${name}'`)
  return unbound.positional.shift()
}

/** Reads one given (or missing) value as its declaration says. */
export function readParam(param: Param, value: Value | undefined, subject: string): unknown {
  switch (param.kind) {
    case 'required':
      if (value === undefined) throw new BrineError('invalid', `${subject} is required`)
      return readAs(param.type, value, subject)
    case 'optional':
      return value === undefined || value === null ? undefined : readAs(param.type, value, subject)
    case 'defaulted':
      return readAs(param.type, value ?? deepCopy(param.fallback), subject)
    default:
      return value
  }
}
