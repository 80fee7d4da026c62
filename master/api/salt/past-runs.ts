import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { MAX_RECORD_BYTES } from '../../control/server/master-handlers.ts'
import { masterIdOf } from '../../core/config.ts'

const COLLECTION = 'api-runs-v1'

/** What became of calls that ran in the background. They are no jobs, but Salt's clients look them up as if they were. */
export class PastRuns {
  constructor(private readonly own: RunnerCaller) {}

  async keep(jid: string, data: Dict): Promise<void> {
    const seconds = this.own.config.options.keep_jobs_seconds
    const whole = encodeValue(data)
    const tooLarge = `The result takes ${whole.length} bytes, and only ${MAX_RECORD_BYTES} can be kept.`
    await this.own.master.ask('putRecord', {
      collection: COLLECTION,
      key: jid,
      value: whole.length <= MAX_RECORD_BYTES ? whole : encodeValue(data.copy().set('return', tooLarge)),
      expiresAt: seconds === 0 ? undefined : Date.now() + Math.ceil(seconds * 1000),
    })
  }

  /** What Salt's `jobs.lookup_jid` or `jobs.list_job` gives for a run, if `call` is one of those and `user` began it. */
  async lookUp({ fun, positional, named }: Call, user: string): Promise<Value | undefined> {
    if (fun !== 'jobs.lookup_jid' && fun !== 'jobs.list_job') return undefined
    const jid = str(positional[0] ?? named.get('jid') ?? '')
    const record = await this.own.master.ask('record', { collection: COLLECTION, key: jid })
    const data = record === null ? undefined : decodeDict(record.value)
    if (data?.get('user') !== user) return undefined
    const id = masterIdOf(this.own.config.options)
    const once = (result: Value): Dict => new Dict(data.has('success') ? [[id, result]] : [])
    if (fun === 'jobs.lookup_jid') return once(data)
    return Dict.of({
      jid,
      Function: data.get('fun'),
      Arguments: data.get('fun_args'),
      Target: id,
      User: user,
      Minions: [id],
      Result: once(Dict.of({ return: data })),
    })
  }
}
