import type { Context } from '../../modules/api/context.ts'
import { BrineError, messageOf } from '../../shared/base/errors/brine-error.ts'
import type { StateFunction } from '../api/state.ts'

/** An unknown name is an error that tells a misspelling from a state that Salt has and Brine lacks. */
export async function findState(name: string, context: Context): Promise<StateFunction> {
  const { states } = context.environment
  const found = await states.find(name)
  // The context cannot name this type, because modules do not import states.
  if (found !== undefined) return found as StateFunction
  if (name.startsWith('salt.') && context.opts.get('__role') !== 'master')
    throw new BrineError('unsupported', `'${name}' works only in an orchestration: brine-run state.orchestrate`)
  const { isSaltState } = await import('./salt-states.ts')
  if (isSaltState(name)) throw new BrineError('unsupported', `Brine does not support Salt's state '${name}' yet.`)
  return (await states.require(name)) as StateFunction
}

export function notFoundComment(name: string, sls: string | undefined, cause: unknown): string {
  return `State '${name}' was not found${sls === undefined ? '' : ` in SLS '${sls}'`}\nReason: ${messageOf(cause)}\n`
}
