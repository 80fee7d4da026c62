import type { Context } from '../../modules/api/context.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Chunk } from '../compile/lower.ts'

/** The state has run either way, so an event that cannot be sent is only logged. */
export async function fireEvent({ low, id, name }: Chunk, result: Dict, context: Context): Promise<void> {
  const wanted = low.get('fire_event') ?? false
  if (!isTruthy(wanted)) return
  const minion = str(context.opts.get('id') ?? '')
  const tag = `salt/state_result/${context.agent.jid}/${minion}/${wanted === true ? name : str(wanted)}`
  try {
    await context.call('event.send', [tag, Dict.of({ ret: result })])
  } catch (error) {
    context.log.error(`Cannot send the event of state '${id}': ${describeError(error)}`)
  }
}
