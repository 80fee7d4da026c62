// `salt/run/JID/new` and `ret`, for which a script that has sent a job to the master may wait.

import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { MAX_EVENT_BYTES } from '../../../shared/protocol/limits.ts'
import type { Question } from '../../control/protocol/messages.ts'
import { masterFunctionOf } from '../../core/jobs/master-jobs.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { JobRecord } from '../../core/store.ts'
import type { ActingCaller } from '../runner.ts'
import { RUNNERS } from '../runners/catalog.ts'

type ScriptEvent = Question<'fireEvent'>

const fits = (data: Uint8Array): boolean => data.length < MAX_EVENT_BYTES / 2

/** Undefined if the job's sender asked for no events. */
export function startEvent(job: JobRecord, caller: ActingCaller): ScriptEvent | undefined {
  const tag = tagOf(job, 'new')
  if (tag === undefined) return undefined
  return { tag, once: tag, depth: caller.depth, data: encodeValue(fieldsOf(job, caller)) }
}

/** Only a listener that gets real values sees `return`, since it may be a generated key or anything that a runner has read. */
export function endEvent(
  job: JobRecord,
  caller: ActingCaller,
  success: boolean,
  value: Value,
): ScriptEvent | undefined {
  const tag = tagOf(job, 'ret')
  if (tag === undefined) return undefined
  const shown = fieldsOf(job, caller).set('success', success)
  const whole = encodeValue(shown.copy().set('return', value))
  const real = fits(whole) ? { tag, data: whole, secrets: caller.secrets.separate(value).hidden } : undefined
  return { tag, depth: caller.depth, data: encodeValue(shown), real }
}

function tagOf({ jid, fun, cause }: JobRecord, stage: 'new' | 'ret'): string | undefined {
  const { kind, name } = masterFunctionOf(fun)
  // An orchestration fires its own.
  if (!cause?.announced || (kind === 'runner' && RUNNERS.get(name)?.isJob !== undefined)) return undefined
  return `salt/${kind === 'runner' ? 'run' : 'wheel'}/${jid}/${stage}`
}

/** Arguments may be larger than an event, and are then left out. */
function fieldsOf(job: JobRecord, { config }: ActingCaller): Dict {
  const fields = Dict.of({ fun: job.fun, jid: job.jid, user: job.user })
  const whole = fields.copy().set('fun_args', argumentList(job, config.options.secret_keys))
  return fits(encodeValue(whole)) ? whole : fields
}
