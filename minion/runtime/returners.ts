import type { Context } from '../../modules/api/context.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import type { ReturnOrder } from '../../shared/schedule/entry.ts'
import { maskResult } from '../../shared/secrets/results.ts'
import type { MinionConfig } from '../config/minion-config.ts'

/**
 * Gives a finished job to Salt's returners: those of the option `return`, and those that its schedule entry names. A
 * failure is logged, and leaves the job's result as it is.
 */
export async function sendToReturners(
  { call, result, order }: { call: Call; result: Result; order?: ReturnOrder },
  context: Context,
  { options, paths }: MinionConfig,
): Promise<void> {
  const names = [...options.return, ...(order?.names ?? [])].flatMap((each) => each.match(/[^,\s]+/g) ?? [])
  if (names.length === 0) return
  const record = (await recordOf(call, result, context)).update(order?.settings ?? [])
  const { SaltHost } = await import('../../modules/extensions/salt-host.ts')
  for (const name of new Set(names)) {
    try {
      await SaltHost.for(context.opts, 'it', paths.extensions).call(context, 'returners', `${name}.returner`, [record])
    } catch (error) {
      context.log.error(`the returner '${name}' failed: ${messageOf(error)}`)
    }
  }
}

/** It is masked even where the caller asked for the real value. */
async function recordOf(call: Call, { value, retcode }: Result, context: Context): Promise<Dict> {
  const { secrets } = context.environment
  await context.agent.learnSecrets?.()
  const args = [...call.positional, ...(call.named.size > 0 ? [call.named] : [])]
  return Dict.of({
    id: context.opts.get('id'),
    jid: context.agent.jid,
    fun: call.fun,
    fun_args: secrets?.mask(args, 'by key') ?? args,
    return: secrets === undefined ? value : maskResult(value, call, secrets).value,
    retcode,
    success: retcode === 0,
  })
}
