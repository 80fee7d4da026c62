import type { Declaration } from '../../modules/api/function.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { bind, readParam, type Signature } from '../../shared/data/params/bind.ts'
import { withoutBlanks } from '../../shared/data/params/blanks.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { hasSlot } from '../api/slots.ts'
import { COMMAND_OPTIONS, GLOBAL_ARGUMENTS, hasConditions } from '../compile/keywords.ts'
import type { Chunk } from '../compile/lower.ts'
import { describeProblem, type Locate, type Problem, Problems } from '../compile/problems.ts'

const STRUCTURE = new Set(['state', 'fun', 'name_order'])

export function declares(signature: Signature, name: string): boolean {
  return Object.hasOwn(signature.params, name)
}

/** What a state function is given. It gets a global argument, such as `runas`, only if it declares one of that name. */
export function ownArguments(definition: Declaration, low: Dict): Dict {
  const own = new Dict()
  low.forEach((value, key) => {
    if (isOwnArgument(definition, str(key))) own.set(key, value)
  })
  return own
}

function isOwnArgument(definition: Declaration, name: string): boolean {
  if (name.startsWith('__') || STRUCTURE.has(name)) return false
  return !GLOBAL_ARGUMENTS.has(name) || declares(definition, name)
}

/** Whether the arguments that the state does not declare become variables of its template. */
export function feedsTemplate(definition: Declaration, low: Dict): boolean {
  const rendersSource = declares(definition, 'template') && declares(definition, 'context')
  return rendersSource && isTruthy(low.get('template'))
}

/** Whether the state has a use for any argument at all. One that has it only for a template does not count. */
export function readsAnyArgument(definition: Declaration): boolean {
  return takesKeywords(definition) && !definition.name.startsWith('cmd.')
}

function takesKeywords({ params }: Declaration): boolean {
  return Object.values(params).some(({ kind }) => kind === 'keywords')
}

export function undeclaredArguments(definition: Declaration, low: Dict): string[] {
  return low
    .keys()
    .map(str)
    .filter((name) => !declares(definition, name) && isOwnArgument(definition, name))
    .filter((name) => !definition.unsupported?.includes(name))
    .filter((name) => !(COMMAND_OPTIONS.includes(name) && hasConditions(low)))
}

export function unknownArguments(definition: Declaration, { low, locate }: Chunk): Problem[] {
  const unknown = undeclaredArguments(definition, low)
  if (unknown.length === 0 || readsAnyArgument(definition)) return []
  if (takesKeywords(definition) && feedsTemplate(definition, low)) return []
  const known = [...Object.keys(definition.params), ...GLOBAL_ARGUMENTS]
  return unknown.map((name) => ({
    reason: `${definition.name} has no argument '${name}'.${didYouMean(name, known)}`,
    location: locate(name),
  }))
}

/** Reports every argument that binding would refuse, each at its own line. What a slot will give is not known yet. */
export function checkArguments(signature: Signature, written: Dict, locate: Locate, problems: Problems): void {
  const given = withoutBlanks(signature, written)
  for (const [name, param] of Object.entries(signature.params)) {
    const value = given.get(name)
    try {
      if (!hasSlot(value ?? null)) readParam(param, value, `argument '${name}' of ${signature.name}`)
    } catch (error) {
      problems.caught(error, locate(name))
    }
  }
  for (const name of signature.unsupported ?? [])
    if ((given.get(name) ?? null) !== null)
      problems.error(`Brine does not support the argument '${name}' of ${signature.name}`, locate(name))
}

/** Binds arguments, passing over unknown ones. A refusal gives the line of each one at fault. */
export function bindArguments<P extends Params>(signature: Signature<P>, given: Dict, locate: Locate): Args<P> {
  try {
    return bind(signature, [], withoutBlanks(signature, given), () => {})
  } catch (error) {
    const problems = new Problems()
    checkArguments(signature, given, locate, problems)
    if (problems.errors.length === 0) throw error
    throw new BrineError('invalid', problems.errors.map(describeProblem).join('\n'))
  }
}
