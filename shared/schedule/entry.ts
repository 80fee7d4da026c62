import { BrineError } from '../base/errors/brine-error.ts'
import { bind } from '../data/params/bind.ts'
import type { Args } from '../data/params/params.ts'
import { dict, flag, readAs } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Call } from '../protocol/job.ts'
import { ENTRY_PARAMS, UNSUPPORTED_IN_ENTRY } from './params.ts'
import { cronTiming, dailyRange, isHourly, parseMoment, type Timing, whenTiming } from './times.ts'

/** The returners that a run's result goes to. */
export interface ReturnOrder {
  readonly names: readonly string[]
  /** Added to the record that they are given. */
  readonly settings: Dict
}

export interface ScheduleEntry {
  readonly name: string
  /** As it was written. */
  readonly spec: Dict
  readonly call: Call
  readonly enabled: boolean
  readonly runOnStart: boolean
  readonly maxRunning: number
  readonly reported: boolean
  readonly returners: ReturnOrder
  /** Gives nothing for an interval. */
  readonly next: Timing
  /** Whether its cron pattern leaves the hour open. */
  readonly isHourly: boolean
  /** Zero unless it runs at an interval. */
  readonly intervalMs: number
  readonly longestSplayMs: number
  /** Whether a run that falls due at this moment may go ahead. */
  allows(moment: number): boolean
  splayMs(): number
}

type Fields = Args<typeof ENTRY_PARAMS>

/** Salt writes `name` into the entries that it saves. The other two are for a master's fleet jobs. */
const READ_ELSEWHERE = ['name', 'tgt', 'tgt_type']

export function parseEntry(name: string, written: Value): ScheduleEntry {
  const subject = `the schedule entry '${name}'`
  const spec = readAs(dict, written, subject)
  const own = spec.copy()
  for (const key of READ_ELSEWHERE) own.delete(key)
  const fields = bind({ name: subject, params: ENTRY_PARAMS, unsupported: UNSUPPORTED_IN_ENTRY }, [], own)
  const intervalMs = (((fields.days * 24 + fields.hours) * 60 + fields.minutes) * 60 + fields.seconds) * 1000
  const [least, most] = typeof fields.splay === 'number' ? [0, fields.splay] : fields.splay
  return {
    name,
    spec,
    call: { fun: fields.function, positional: fields.args, named: fields.kwargs },
    enabled: fields.enabled,
    runOnStart: fields.run_on_start,
    maxRunning: fields.maxrunning,
    reported: fields.return_job,
    returners: {
      names: fields.returner,
      settings: Dict.of({ ret_config: fields.return_config, ret_kwargs: fields.return_kwargs }),
    },
    next: timingOf(fields, intervalMs, subject),
    isHourly: fields.cron !== undefined && isHourly(fields.cron),
    intervalMs,
    longestSplayMs: most * 1000,
    allows: windowOf(fields),
    splayMs: () => (least + Math.random() * (most - least)) * 1000,
  }
}

function timingOf({ cron, when, once, run_on_start }: Fields, intervalMs: number, subject: string): Timing {
  const kinds = [intervalMs || undefined, cron, when, once].filter((kind) => kind !== undefined).length
  if (kinds > 1 || (kinds === 0 && !run_on_start)) {
    throw new BrineError('invalid', `${subject} needs exactly one of an interval, 'cron', 'when' and 'once'`)
  }
  const timings = cron === undefined ? (when ?? (once === undefined ? [] : [once])).map(whenTiming) : [cronTiming(cron)]
  return (after) => timings.flatMap((timing) => timing(after) ?? []).sort((a, b) => a - b)[0]
}

function windowOf({ after, until, range, skip_during_range }: Fields): (moment: number) => boolean {
  const from = after === undefined ? 0 : parseMoment(after)
  const to = until === undefined ? Number.POSITIVE_INFINITY : parseMoment(until)
  const rangeOf = (fields?: ReadonlyMap<string, string>) =>
    fields && dailyRange(fields.get('start') ?? '', fields.get('end') ?? '')
  const [within, skipped] = [rangeOf(range), rangeOf(skip_during_range)]
  const inverted = readAs(flag, range?.get('invert') ?? false, "'invert' of a range")
  return (moment) =>
    from <= moment && moment <= to && (within === undefined || within(moment) !== inverted) && !skipped?.(moment)
}
