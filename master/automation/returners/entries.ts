import { naturalFormat } from '../../../shared/cli/printer.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { type MasterOptions, masterIdOf } from '../../core/config.ts'
import { type BusEvent, dataOf } from '../../core/event.ts'
import type { Feed } from '../../core/events/returner-records.ts'
import type { Entry } from './returner.ts'

/** Which events a returner listens to, and what it is given of each. */
export interface Selection {
  readonly patterns: readonly string[]
  entryOf(event: BusEvent): Entry | undefined
}

const JOB_TAG = /^salt\/(job|run)\/(\d{20})\/(new$|ret$|ret\/)/

export function selectionOf({ option }: Feed, options: MasterOptions): Selection {
  if (option === 'master_job_cache') {
    const masterId = masterIdOf(options)
    return {
      patterns: ['salt/job/*/new', 'salt/job/*/ret/*', 'salt/run/*/ret'],
      entryOf: (event) => jobEntryOf(event, masterId),
    }
  }
  const { event_return_whitelist: whitelist, event_return_blacklist: blacklist } = options
  const excluded = blacklist.map(compileGlob)
  return {
    patterns: whitelist.length > 0 ? whitelist : ['*'],
    entryOf: (event) =>
      excluded.some((matches) => matches(event.tag)) ? undefined : entry('event', event, fieldsOf(event)),
  }
}

/** The job cache's record of a job that is known only from a result, as one of `brine-call` is. */
export function jobOfReturn(result: Entry): Entry {
  const { data } = result
  const [jid, fun, tgt, arg = []] = ['jid', 'fun', 'id', 'fun_args'].map((name) => data.get(name))
  const job = Dict.of({ jid, fun, arg, tgt, tgt_type: 'glob', user: data.get('user'), cmd: data.get('cmd') })
  return { ...result, kind: 'job', data: job }
}

function jobEntryOf(event: BusEvent, masterId: string): Entry | undefined {
  const [, space, jid, stage] = JOB_TAG.exec(event.tag) ?? []
  const data = fieldsOf(event)
  // An operator can fire any tag, with any data.
  if (jid === undefined || data.get('jid') !== jid || typeof data.get('fun') !== 'string') return undefined
  if (stage === 'new') {
    for (const name of ['minions', 'missing']) data.delete(name)
    return entry('job', event, data.update(Dict.of({ cmd: 'publish', ret: '', kwargs: new Dict() })))
  }
  if (space === 'job') return typeof data.get('id') === 'string' ? entry('return', event, data) : undefined
  // A runner's result stands under the master's id, among the fields of its event.
  const [fun, user, fun_args, success] = ['fun', 'user', 'fun_args', 'success'].map((name) => data.get(name))
  const result = Dict.of({ id: masterId, tgt: masterId, jid, fun, fun_args, user, success, return: data })
  return entry('return', event, result)
}

function fieldsOf(event: BusEvent): Dict {
  const data = dataOf(event)
  data.delete('_id')
  if (!event.tag.startsWith('salt/job/')) return data
  const target = data.get('tgt')
  if (data.get('tgt_type') === 'list' && typeof target === 'string') data.set('tgt', target.split(','))
  if (data.get('cmd') !== '_return') return data
  // The result of a job that asked for real values has no masked form.
  if (!data.has('return')) data.set('return', MASK)
  const isReport = naturalFormat(str(data.get('fun') ?? '')) === 'highstate'
  return isReport ? data.set('out', 'highstate') : data
}

function entry(kind: Entry['kind'], { tag, position, firedAt }: BusEvent, data: Dict): Entry {
  return { kind, tag, data, position, firedAt }
}
