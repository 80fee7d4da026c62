import type { Context } from '../../modules/api/context.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { LowState } from '../compile/compile.ts'
import { RETCODE } from '../compile/problems.ts'
import { runStates } from '../run/run-states.ts'
import { withStateLock } from '../run/state-lock.ts'
import type { SESSION_PARAMS } from './params.ts'
import { orMessages, type Tree } from './tree.ts'

/** Does the work of a function that runs states, under the host's state lock. */
export function exclusively(
  fun: string,
  { queue, concurrent }: Args<typeof SESSION_PARAMS>,
  context: Context,
  work: () => Promise<Plain>,
): Promise<Plain> {
  const wait = Boolean(queue ?? readOptions(STATE_OPTIONS, context.opts).state_queue)
  return orMessages(context, () => (concurrent ? work() : withStateLock(context.agent, fun, wait, work)))
}

/** Runs states for their results, and marks the job as failed if one of them did. */
export async function resultsOf(state: LowState, tree: Tree, context: Context, onlyId?: string): Promise<Dict> {
  const { results, succeeded } = await runStates(state, tree.session, onlyId)
  if (!succeeded) context.fail(RETCODE.failedState)
  return results
}

export function withoutUneventful(results: Dict): Dict {
  return new Dict(
    [...results].filter(([, each]) => each instanceof Dict && (!each.get('result') || isTruthy(each.get('changes')))),
  )
}
