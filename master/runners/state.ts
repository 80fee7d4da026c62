import { Backoff } from '../../shared/async/backoff.ts'
import { pause } from '../../shared/async/bell.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { dumpJson } from '../../shared/json/dump.ts'
import { oneLine, printable } from '../../shared/output/terminal.ts'
import { type Args, defaulted, required } from '../../shared/params/params.ts'
import { flag, integer, oneOf, text } from '../../shared/params/types.ts'
import { compileGlob, type GlobMatcher } from '../../shared/python/glob.ts'
import { compileRegex } from '../../shared/python/regex.ts'
import { APPLY_PARAMS, names } from '../../states/commands/params.ts'
import { type BusEvent, dataOf } from '../events/event.ts'
import type { EventBatch } from '../events/event-bus.ts'
import { MasterGone } from '../operator/client.ts'
import { type Caller, defineRunner, type Runner } from './runner.ts'

const { test, exclude, pillar, pillarenv } = APPLY_PARAMS

export const orchestrate = defineRunner({
  name: 'state.orchestrate',
  summary: 'Apply SLS files on the master, where the `salt` states direct minions.',
  params: {
    mods: required(names, 'SLS names or globs, separated by commas.'),
    saltenv: defaulted(text, 'base', 'The environment to take them from.'),
    ...{ test, exclude },
    pillar: { ...pillar, doc: "Data to merge over the master's pillar for this run." },
    pillarenv,
  },
  unsupported: ['pillar_enc', 'orchestration_jid'],
  async run(args, context) {
    const { runOrchestration } = await import('../orchestration/orchestrate.ts')
    const { data, retcode } = await runOrchestration(args, context)
    if (retcode !== 0) context.fail()
    context.preferFormat('highstate')
    return { data, outputter: 'highstate', retcode }
  },
})

const alias = (name: string): Runner => ({ ...orchestrate, name, summary: 'Another name for `state.orchestrate`.' })

export const orch = alias('state.orch')
export const sls = alias('state.sls')

const EVENT_PARAMS = {
  tagmatch: defaulted(text, '*', 'A wildcard or a regular expression that the whole tag must match.'),
  count: defaulted(integer, -1, 'End after this many events; never, unless it is above zero.'),
  quiet: defaulted(flag, false, 'Print nothing, and only wait.'),
  pretty: defaulted(flag, false, 'Indent the JSON, and sort its keys.'),
  node: defaulted(oneOf('master'), 'master', 'Only the master has a bus.'),
}

export const event = defineRunner({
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
  { tagmatch, count, quiet, pretty }: Args<typeof EVENT_PARAMS>,
  caller: Caller,
): Promise<void> {
  const { pattern, matches } = tagFilter(tagmatch)
  let left = count
  for await (const { events, missed } of batchesAcrossRestarts(pattern, caller)) {
    for (const each of events.filter(({ tag }) => matches(tag))) {
      if (!quiet && !(await print(lineOf(each, pretty)))) return
      if (--left === 0) return
    }
    if (missed > 0) caller.log.warning(`${missed} events were dropped here, because this listener fell behind`)
  }
}

/** Fails only if there is no master to begin with. */
async function* batchesAcrossRestarts(pattern: string, { master, log }: Caller): AsyncGenerator<EventBatch> {
  const backoff = new Backoff(100, 2000)
  for (let link: 'new' | 'up' | 'lost' = 'new'; ; await pause(backoff.next())) {
    try {
      for await (const batch of master.stream('events', { patterns: [pattern] })) {
        if (link !== 'up') log.info('listening for events')
        link = 'up'
        yield batch
      }
    } catch (error) {
      if (link === 'new' || !(error instanceof MasterGone)) throw error
      if (link === 'up') log.warning('events may have been dropped here, because the connection to the master was lost')
      link = 'lost'
    }
  }
}

/** The master filters by wildcard. What may be a regular expression is matched here, where it can hold up nobody. */
function tagFilter(tagmatch: string): { pattern: string; matches: GlobMatcher } {
  const glob = compileGlob(tagmatch)
  if (!/[\\^$+(){|]|\.[*?]/.test(tagmatch)) return { pattern: tagmatch, matches: glob }
  try {
    const regex = compileRegex(tagmatch)
    return { pattern: '*', matches: (tag) => glob(tag) || regex.fullmatch(tag) !== undefined }
  } catch (error) {
    if (error instanceof BrineError) return { pattern: tagmatch, matches: glob }
    throw error
  }
}

function lineOf(event: BusEvent, pretty: boolean): string {
  const data = dumpJson(dataOf(event), { ensureAscii: true, ...(pretty && { indent: 4, sortKeys: true }) })
  return `${printable(oneLine(event.tag)).replaceAll('\t', '\\t')}\t${data}\n`
}

/** Waits for a slow reader, so that events queue on the master, where the queue is bounded. False once it has gone. */
function print(line: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(line, (error) => resolve(!error)))
}
