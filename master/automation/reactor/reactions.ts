import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { anything, dict, listOf, readAs } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { PrintedValues } from '../../../shared/templates/render/printed-values.ts'
import { CALL_PARAMS, callOf, type Dispatch, TARGET_PARAMS } from '../fleet-job.ts'
import { guardRunnerCall } from '../printed-arguments.ts'

export type Reaction = { readonly id: string; readonly call: Call } & (
  | { readonly kind: 'local'; readonly dispatch: Dispatch }
  | { readonly kind: 'runner' | 'wheel' }
)

/**
 * Reads what a reaction file rendered to, in the order in which it is written. Any fault refuses the whole file. What the
 * template printed is still in placeholders, so none of it is split into words or taken for a keyword.
 */
export function parseReactions(rendered: Value, printed: PrintedValues): Reaction[] {
  if (!isTruthy(rendered)) return []
  return [...readAs(dict, rendered, 'a reaction file')].flatMap(([key, body]) => {
    const id = str(printed.restore(key))
    const blocks = typeof body === 'string' ? new Dict([[body, []]]) : readAs(dict, body, `ID '${id}'`)
    return Array.from(blocks, ([name, list]) => {
      const items = readAs(listOf(anything), list ?? [], `'${str(name)}' in ID '${id}'`)
      // `runner: [state.orch, ...]` is the long way to write `runner.state.orch: [...]`.
      const words = [str(name), ...items.filter((item) => typeof item === 'string')]
      const fields = merged(
        items.filter((item) => typeof item !== 'string'),
        `the arguments of ID '${id}'`,
      )
      return reactionOf(id, words.join('.'), fields, printed)
    })
  })
}

function reactionOf(id: string, name: string, fields: Dict, printed: PrintedValues): Reaction {
  const [, kind, fun = ''] = /^(local|cmd|runner|wheel)\.([\w-]+(?:\.[\w-]+)?)$/.exec(name) ?? []
  if (kind === undefined)
    throw new BrineError('invalid', `ID '${id}' must name one function as local.*, runner.* or wheel.*`)
  const call = takeCall(fun, fields, `ID '${id}'`)
  for (const key of ['name', 'order']) fields.delete(key)
  if (kind === 'runner' || kind === 'wheel')
    return {
      id,
      kind,
      call: restoreCall(
        guardRunnerCall({ ...call, named: fields.update(call.named) }, printed),
        kind === 'runner',
        printed,
      ),
    }
  const signature = { name: `ID '${id}'`, params: TARGET_PARAMS, unsupported: ['ret', 'expr_form'] }
  const dispatch = bind(signature, [], printed.restore(fields) as Dict)
  return { id, kind: 'local', call: restoreCall(call, fun.startsWith('state.'), printed), dispatch }
}

/** Text that reaches a state, as pillar does, could be all of an argument there. No minion can be told that it is only text. */
function restoreCall({ fun, positional, named }: Call, mayRunStates: boolean, printed: PrintedValues): Call {
  function check(text: string): void {
    // An SLS that prints two values may supply the colon.
    if (mayRunStates && text.includes('__slot__'))
      throw new BrineError('denied', `it would pass ${fun} printed text with __slot__ in it, which a state would call`)
  }
  const restore = (value: Value): Value => printed.restore(value, check)
  return { fun, positional: positional.map(restore), named: restore(named) as Dict }
}

/** Removes the function's arguments from `fields`: `args`, which are keywords, or the older `arg` and `kwarg`. */
function takeCall(fun: string, fields: Dict, subject: string): Call {
  const [args, arg, kwarg] = ['args', 'arg', 'kwarg'].map((key) => {
    const value = fields.get(key)
    fields.delete(key)
    return value
  })
  const call = callOf(fun, bind({ name: subject, params: CALL_PARAMS }, [], Dict.of({ arg, kwarg })))
  call.named.update(args instanceof Dict ? args : merged(args ?? [], `'args' of ${subject}`))
  return call
}

function merged(pairs: Value, subject: string): Dict {
  return new Dict(readAs(listOf(dict), pairs, subject).flatMap((pair) => [...pair]))
}
