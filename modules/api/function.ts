import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { Signature } from '../../shared/data/params/bind.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { CALLER_ARGUMENT } from '../../shared/protocol/peer-calls.ts'
import type { Context } from './context.ts'

/**
 * - `pure`: the result depends only on the arguments and on the context's grains, pillar, opts and files, so a pillar
 *   file that calls it can be cached.
 * - `reads`: looks at the host, the network, the clock or chance, and changes nothing, so a dry run may call it.
 * - `writes`: anything else. When in doubt, this one.
 */
export type Effect = 'pure' | 'reads' | 'writes'

/** What functions and states both declare, and `sys.doc` prints. */
export interface Declaration<P extends Params = Params> extends Signature<P> {
  readonly name: `${string}.${string}`
  readonly summary: string
  readonly examples?: readonly string[]
}

/** An execution function such as `cmd.run`. It throws a BrineError to fail, or returns after `context.fail()`. */
export interface ExecutionFunction<P extends Params = Params> extends Declaration<P> {
  readonly effect: Effect
  /** False where the program behind it is not installed. Trees test for that with `'name' in salt`. */
  usable?(): boolean
  run(args: Args<P>, context: Context): MaybePromise<Plain | undefined>
}

/**
 * The named arguments of a call by the minion `peer`. A function is told who that is if it declares the argument, or,
 * with `inKeywords`, if it takes any keyword.
 */
export function withCaller({ params }: Signature, named: Dict, peer: string, inKeywords = true): Dict {
  const takesIt =
    CALLER_ARGUMENT in params || (inKeywords && Object.values(params).some(({ kind }) => kind === 'keywords'))
  return takesIt ? named.copy().set(CALLER_ARGUMENT, peer) : named
}

export function defineFunction<P extends Params>(definition: ExecutionFunction<P>): ExecutionFunction<P> {
  return definition
}
