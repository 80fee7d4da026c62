import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { MAX_EVENT_BYTES } from '../../../shared/protocol/limits.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { masterFunctionOf } from '../../core/jobs/master-jobs.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { JobRecord } from '../../core/store.ts'
import type { ActingCaller } from '../runner.ts'
import { RUNNERS } from '../runners/catalog.ts'

/**
 * Fires `salt/run/JID/new`, or with a result `ret`, if the job's sender asked for them. Only a listener that gets real
 * values sees `return`, since it may be a generated key or anything that a custom runner has read.
 */
export async function announce(
  job: JobRecord,
  { config, depth, log, secrets }: ActingCaller,
  master: MasterClient,
  result?: { readonly success: boolean; readonly value: Value },
): Promise<void> {
  const { jid, fun, user } = job
  const { kind, name } = masterFunctionOf(fun)
  // An orchestration fires its own.
  if (!job.cause?.announced || (kind === 'runner' && RUNNERS.get(name)?.isJob !== undefined)) return
  const tag = `salt/${kind === 'runner' ? 'run' : 'wheel'}/${jid}/${result === undefined ? 'new' : 'ret'}`
  try {
    const shown = Dict.of({ fun, jid, user, fun_args: argumentList(job, config.options.secret_keys) })
    if (result !== undefined) shown.set('success', result.success)
    const whole = result && encodeValue(shown.copy().set('return', result.value))
    const real =
      result && whole && whole.length < MAX_EVENT_BYTES / 2
        ? { tag, data: whole, secrets: secrets.separate(result.value).hidden }
        : undefined
    await master.ask('fireEvent', { tag, depth, once: tag, data: encodeValue(shown), real })
  } catch (error) {
    log.warning(`cannot fire ${tag}: ${messageOf(error)}`)
  }
}
