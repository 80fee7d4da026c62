import { count, zeroOrMore } from '../config/common-options.ts'
import { defaulted, optional, type Params, required } from '../data/params/params.ts'
import { anything, dict, either, flag, mapOf, oneOrMore, refine, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'

const span = refine(mapOf(zeroOrMore), 'a dict of start and end', (fields): [number, number] | undefined => {
  const [start = 0, end] = [fields.get('start'), fields.get('end')]
  return end !== undefined && start <= end ? [start, end] : undefined
})

/** One entry of a schedule, wherever it is written. */
export const ENTRY_PARAMS = {
  function: required(text, 'The function to run.'),
  args: defaulted(oneOrMore(anything), [], 'Its positional arguments.'),
  kwargs: defaulted(dict, new Dict(), 'Its keyword arguments.'),
  seconds: defaulted(zeroOrMore, 0, 'The interval, added to `minutes`, `hours` and `days`.'),
  minutes: defaulted(zeroOrMore, 0, 'Part of the interval.'),
  hours: defaulted(zeroOrMore, 0, 'Part of the interval.'),
  days: defaulted(zeroOrMore, 0, 'Part of the interval.'),
  cron: optional(text, 'A cron pattern of five fields, in local time.'),
  when: optional(oneOrMore(text), "Times such as `5:00pm`, `'Monday 17:00'` or `2027-01-02 03:04`."),
  once: optional(text, 'One date and time, such as `2027-01-02T03:04:05`.'),
  splay: defaulted(either(zeroOrMore, span), 0, 'Delays each run by up to this many seconds, or by `start` to `end`.'),
  range: optional(mapOf(text), 'Runs only between the times of day `start` and `end`, or outside them with `invert`.'),
  skip_during_range: optional(mapOf(text), 'Does not run between the times of day `start` and `end`.'),
  after: optional(text, 'Does not run before this date.'),
  until: optional(text, 'Does not run after this date.'),
  maxrunning: defaulted(count, 1, 'A run is skipped while this many are still going.'),
  run_on_start: defaulted(flag, false, 'Also runs when the daemon starts, and when the entry is added.'),
  enabled: defaulted(flag, true, 'False keeps the entry without running it.'),
  return_job: defaulted(flag, true, "False leaves its reports out of the master's history."),
  returner: defaulted(oneOrMore(text), [], "Returners of Salt's that are given each result. Only on a minion."),
  return_config: optional(text, "The name of another set of the returner's options."),
  return_kwargs: optional(dict, "Overrides the returner's options."),
  jid_include: defaulted(flag, true, 'Has no effect: every run has a job id.'),
  metadata: optional(dict, 'Notes of your own, which `schedule.list` shows.'),
} satisfies Params

export const UNSUPPORTED_IN_ENTRY = [
  'once_fmt',
  'skip_function',
  'run_after_skip_range',
  'skip_explicit',
  'run_explicit',
]
