import type { Context } from '../../modules/api/context.ts'
import { BrineError, describeError } from '../../shared/errors/brine-error.ts'
import { isTruthy } from '../../shared/values/compare.ts'
import { Dict } from '../../shared/values/dict.ts'
import { str } from '../../shared/values/repr.ts'
import type { Chunk } from '../compile/lower.ts'

/** Throws if the state asks for an event that nothing can send. */
export async function refuseUnsentEvent({ low }: Chunk, context: Context): Promise<void> {
  if (isTruthy(low.get('fire_event')) && !(await canSend(context)))
    throw new BrineError('unsupported', "Brine does not support 'fire_event' yet")
}

export async function fireEvent({ low, id, name }: Chunk, result: Dict, context: Context): Promise<void> {
  const wanted = low.get('fire_event') ?? false
  if (!isTruthy(wanted) || !(await canSend(context))) return
  const minion = str(context.opts.get('id') ?? '')
  const tag = `salt/state_result/${context.agent.jid}/${minion}/${wanted === true ? name : str(wanted)}`
  try {
    await context.call('event.send', [tag, Dict.of({ ret: result })])
  } catch (error) {
    context.log.error(`Cannot send the event of state '${id}': ${describeError(error)}`)
  }
}

async function canSend({ environment }: Context): Promise<boolean> {
  return (await environment.functions.find('event.send')) !== undefined
}
