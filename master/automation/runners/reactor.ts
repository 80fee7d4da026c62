import { remember } from '../../../shared/base/collections/remember.ts'
import { count } from '../../../shared/config/common-options.ts'
import { defaulted } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { newestFirst, unlessDropped } from '../../control/client/jobs.ts'
import { FAILURES, failureOf, type ReactionFailure, rulesOf } from '../../core/events/reactor-records.ts'
import type { JobRecord, ReactionSource } from '../../core/store.ts'
import { countByStatus } from '../../display/outcomes.ts'
import { defineRunner } from '../runner.ts'

const PAGE = 1000

export const list = defineRunner({
  name: 'reactor.list',
  summary: "List the reactor's rules.",
  params: {},
  run: async (_args, { config }) =>
    rulesOf(config.options).map(({ pattern, files }) => new Dict([[pattern, [...files]]])),
})

/** What one file of one rule did for one event. */
interface Entry extends ReactionSource {
  readonly jobs: JobRecord[]
  readonly errors: string[]
}

export const history = defineRunner({
  name: 'reactor.history',
  summary: 'Show what the reactor has done, oldest first: each event with its rule, its jobs and what went wrong.',
  params: {
    tag: defaulted(text, '*', "A wildcard on the event's tag."),
    failed: defaulted(flag, false, 'Only reactions that failed or were stopped, or whose job failed on a minion.'),
    count: defaulted(count, 100, 'Only the newest this many.'),
  },
  async run({ tag, failed, count: wanted }, { master }) {
    const matches = compileGlob(tag)
    const entries = new Map<string, Entry>()
    const entryOf = ({ event, tag, rule, file }: ReactionSource): Entry =>
      remember(entries, JSON.stringify([event, rule, file]), () => ({ event, tag, rule, file, jobs: [], errors: [] }))

    const statuses = failed ? (['failed', 'interrupted', 'expired'] as const) : undefined
    for await (const job of newestFirst({ statuses }, master)) {
      const source = job.cause?.reaction
      if (source !== undefined && matches(source.tag)) entryOf(source).jobs.unshift(job)
      // The one past those that are wanted shows that they are whole.
      if (entries.size > wanted) break
    }
    let read = 0
    for await (const failure of failuresNewestFirst(master)) {
      if (!matches(failure.tag)) continue
      entryOf(failure).errors.push(failure.reason)
      if (++read > wanted) break
    }
    const newest = [...entries.values()].sort((a, b) => a.event - b.event).slice(-wanted)
    const shown: Dict[] = []
    for (const entry of newest) shown.push(await describe(entry, master))
    return shown
  },
})

async function* failuresNewestFirst(master: MasterClient): AsyncGenerator<ReactionFailure> {
  for (let after: string | undefined; ; ) {
    const page = await master.ask('records', { collection: FAILURES, after, limit: PAGE })
    yield* page.map(failureOf)
    if (page.length < PAGE) return
    after = page.at(-1)?.key
  }
}

async function describe({ jobs, errors, ...source }: Entry, master: MasterClient): Promise<Dict> {
  const byId = new Dict()
  for (const { jid, fun, target } of jobs) {
    const { deliveries = [] } = (await master.ask('job', { jid }).catch(unlessDropped)) ?? {}
    byId.set(jid, Dict.of({ fun, tgt: target, status: countByStatus(deliveries) }))
  }
  return Dict.of({ ...source, jobs: byId, errors })
}
