import { BrineError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { oneLine, printable } from '../../../shared/base/text/terminal.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, integer, oneOf, text } from '../../../shared/data/params/types.ts'
import { compileGlob, type GlobMatcher } from '../../../shared/data/python/glob.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { maskEvent } from '../../../shared/secrets/events.ts'
import { eventsAcrossRestarts } from '../../control/client/across-restarts.ts'
import { type BusEvent, dataOf } from '../../core/event.ts'
import { momentOf } from '../moments.ts'
import { acting, defineRunner, type RunnerCaller } from '../runner.ts'

export const send = defineRunner({
  name: 'event.send',
  summary: "Fire an event on the master's bus.",
  params: { tag: required(text, 'Its tag.'), data: defaulted(dict, new Dict(), 'Its data.') },
  resumable: true,
  async run({ tag, data }, context) {
    const { master, depth, secrets } = acting(context)
    await master.ask('fireEvent', { depth, ...maskEvent(tag, data, secrets) })
    return true
  },
})

const EVENT_PARAMS = {
  tagmatch: defaulted(text, '*', 'A wildcard or a regular expression that the whole tag must match.'),
  count: defaulted(integer, -1, 'End after this many events; never, unless it is above zero.'),
  quiet: defaulted(flag, false, 'Print nothing, and only wait.'),
  pretty: defaulted(flag, false, 'Indent the JSON, and sort its keys.'),
  since: optional(
    text,
    'Begin with the stored events after this: the `_id` of one, a local date and time such as `2027-01-02 03:04`, or an age such as `90m`.',
  ),
  node: defaulted(oneOf('master'), 'master', 'Only the master has a bus.'),
}

export const listen = defineRunner({
  name: 'state.event',
  summary: "Print the master's events as they happen: the tag, a tab, and the data as JSON.",
  params: EVENT_PARAMS,
  unsupported: ['sock_dir'],
  async run(args, context) {
    context.takeOver(() => printEvents(args, context).then(() => Exit.success))
    return null
  },
})

async function printEvents(
  { tagmatch, count, quiet, pretty, since }: Args<typeof EVENT_PARAMS>,
  { master, log }: RunnerCaller,
): Promise<void> {
  const { pattern, matches } = tagFilter(tagmatch)
  const onLost = (): void =>
    log.warning('the connection to the master was lost; listening goes on from here when it is back')
  let left = count
  let isListening = false
  const listening = { patterns: [pattern], after: since === undefined ? undefined : positionOf(since) }
  for await (const { events, missed } of eventsAcrossRestarts(listening, master, undefined, onLost)) {
    if (!isListening) log.info('listening for events')
    isListening = true
    if (missed > 0) log.warning('some events are missing here, because the store no longer has them')
    for (const each of events.filter(({ tag }) => matches(tag))) {
      if (!quiet && !(await print(lineOf(each, pretty)))) return
      if (--left === 0) return
    }
  }
}

/** Positions in the log count microseconds. */
function positionOf(since: string): number {
  if (!/^\d+$/.test(since)) return Math.max(0, momentOf(since) * 1000 - 1)
  if (!Number.isSafeInteger(Number(since))) throw new BrineError('invalid', `since=${since} is not the _id of an event`)
  return Number(since)
}

/** The master filters by wildcard. What may be a regular expression is matched here, where it can hold up nobody. */
function tagFilter(tagmatch: string): { pattern: string; matches: GlobMatcher } {
  const glob = compileGlob(tagmatch)
  if (!/[\\^$+(){|]|\.[*?]/.test(tagmatch)) return { pattern: tagmatch, matches: glob }
  const regex = unlessRefused(() => compileRegex(tagmatch))
  if (regex === undefined) return { pattern: tagmatch, matches: glob }
  return { pattern: '*', matches: (tag) => glob(tag) || regex.fullmatch(tag) !== undefined }
}

function lineOf(event: BusEvent, pretty: boolean): string {
  const data = dumpJson(dataOf(event), {
    ensureAscii: true,
    portable: true,
    ...(pretty && { indent: 4, sortKeys: true }),
  })
  return `${printable(oneLine(event.tag)).replaceAll('\t', '\\t')}\t${data}\n`
}

/** Waits for a slow reader, whose events wait in the store. False once it has gone. */
function print(line: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(line, (error) => resolve(!error)))
}
