import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import { invalid } from './errors.ts'

/** Parameters in Python's order: `name` is required, `name?` optional, and `*args` and `**kwargs` take the rest. */
export type ParameterList = readonly string[]

type BoundOne<P> = P extends `**${string}`
  ? Dict
  : P extends `*${string}`
    ? Value[]
    : P extends `${string}?`
      ? Value | undefined
      : Value

export type Bound<P extends ParameterList> = { -readonly [K in keyof P]: BoundOne<P[K]> }

/** One argument for each parameter. Unlike `bind` it checks no types, and costs little enough for inner loops. */
export function bindArguments<P extends ParameterList>(
  callee: string,
  parameters: P,
  positional: readonly Value[],
  named: Dict | undefined,
): Bound<P> {
  let unbound = named !== undefined && named.size > 0 ? named.copy() : undefined
  let used = 0
  const bound: (Value | undefined)[] = []
  for (const parameter of parameters) {
    if (parameter[0] !== '*') {
      const byName = unbound?.take(nameOf(parameter))
      const byPosition = used < positional.length ? positional[used++] : undefined
      if (byName !== undefined && byPosition !== undefined)
        throw invalid(`${callee}() got multiple values for argument '${nameOf(parameter)}'`)
      if (byName === undefined && byPosition === undefined && !parameter.endsWith('?'))
        throw invalid(`${callee}() missing required argument '${parameter}'`)
      bound.push(byPosition === undefined ? byName : byPosition)
    } else if (parameter[1] === '*') {
      bound.push(unbound ?? new Dict())
      unbound = undefined
    } else {
      bound.push(positional.slice(used))
      used = positional.length
    }
  }
  if (used < positional.length)
    throw invalid(`${callee}() takes at most ${used} argument${used === 1 ? '' : 's'} (${positional.length} given)`)
  const unexpected = unbound?.keys()[0]
  if (unexpected !== undefined) throw invalid(`${callee}() got an unexpected keyword argument '${str(unexpected)}'`)
  return bound as Bound<P>
}

function nameOf(parameter: string): string {
  return parameter.endsWith('?') ? parameter.slice(0, -1) : parameter
}
