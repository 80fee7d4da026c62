// The rows of Salt's three PostgreSQL returners.

import { dumpJson } from '../../../shared/data/json/dump.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Entry } from './returner.ts'

const NAMES = ['pgjsonb', 'postgres', 'postgres_local_cache'] as const
export type PostgresName = (typeof NAMES)[number]

export function isPostgres(name: string): name is PostgresName {
  return NAMES.some((each) => each === name)
}

export const TABLES = { job: 'jids', return: 'salt_returns', event: 'salt_events' } as const

/** By column. The server reads each text as its column's type. */
export type Row = Readonly<Record<string, string>>

/** A row's time is that of its event, however much later it is written. */
export function rowOf({ kind, tag, data, firedAt }: Entry, returner: PostgresName, masterId: string): Row {
  const time = new Date(firedAt).toISOString()
  const field = (name: string): Value => data.get(name) ?? null
  const text = (name: string): string => storable(str(field(name)))
  if (kind === 'event') return { tag: storable(tag), data: json(data), master_id: masterId, alter_time: time }
  const [jid, fun] = [text('jid'), text('fun')]
  const isLocalCache = returner === 'postgres_local_cache'
  if (kind === 'job') {
    if (!isLocalCache) return { jid, load: json(data) }
    const sent = Object.fromEntries(['tgt_type', 'cmd', 'tgt', 'kwargs', 'ret'].map((name) => [name, text(name)]))
    return { jid, fun, ...sent, started: time, username: text('user'), arg: json(field('arg')) }
  }
  const common = { fun, jid, id: text('id'), success: String(field('success') === true) }
  if (!isLocalCache) return { ...common, return: json(field('return')), full_ret: json(data), alter_time: time }
  // This one keeps a result as Python prints it.
  const result = Dict.of({ return: str(field('return')), retcode: data.get('retcode'), success: data.get('success') })
  return { ...common, return: json(result), added: time }
}

/** PostgreSQL's text has no NUL. */
function storable(text: string): string {
  return text.replaceAll('\0', '\ufffd')
}

/** jsonb takes neither NUL nor half of a surrogate pair. A whole pair is never escaped here. */
function json(value: Value): string {
  return dumpJson(value, { portable: true }).replace(/\\(?:(u0000|ud[89a-f]..)|.)/g, (sequence, isRefused) =>
    isRefused ? '\ufffd' : sequence,
  )
}
