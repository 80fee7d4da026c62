import { HTTPException } from 'hono/http-exception'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { commitsOfPayload } from '../../../shared/protocol/payload.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { unlessDropped } from '../../control/client/jobs.ts'
import { shownResult } from '../../display/outcomes.ts'
import { type Exchange, hangUpOf, router } from '../http/exchange.ts'
import { namedFrame, type Producer, type Streams } from '../http/streams.ts'
import type { Cancellation, JobDetail, JobPage, JobTree, LiveEvents, Outcomes, Report } from '../shapes.ts'
import { searchHistory } from '../views/history.ts'
import type { JobSummaries } from '../views/job-summaries.ts'
import type { OutcomeGroups } from '../views/outcome-groups.ts'
import { contentsOf } from '../views/reports.ts'

const LAST_PROGRESS_MS = 1000
/** A job is followed for as long as it is open, however long a minion stays away. */
const NO_DEADLINE_MS = 10 * 365 * 86_400_000

const frame = <Name extends keyof LiveEvents>(name: Name, data: LiveEvents[Name]): string => namedFrame(name, data)

export function jobRoutes(summaries: JobSummaries, outcomeGroups: OutcomeGroups, streams: Streams) {
  async function find(c: Exchange) {
    const found = await c.var.session.master.ask('job', { jid: c.req.param('jid') ?? '' })
    return { ...found, summary: summaries.summarize(found.job, found.deliveries) }
  }

  async function partInHistory(c: Exchange, minion: string) {
    const { summary, deliveries } = await find(c)
    if (!deliveries.some((delivery) => delivery.minion === minion)) return undefined
    const [outcome] = await c.var.session.master.ask('follow', { jid: summary.jid, minions: [minion] })
    return outcome && { summary, outcome }
  }

  /** A minion's last highstate outlives its job, which is then shown as if it had been sent to that minion alone. */
  async function keptHighstate(c: Exchange, jid: string, minion: string) {
    const [kept] = await c.var.session.master.ask('highstatesOf', { minions: [minion] })
    if (kept?.jid !== jid) return undefined
    const outcome = { ...kept, held: false }
    const job = { ...kept, target: minion, targetType: 'list', expiresAt: kept.createdAt, lenient: false }
    return { summary: summaries.summarize(job, [outcome]), outcome }
  }

  function live(c: Exchange): Producer {
    const { master } = c.var.session
    return async (send, signal) => {
      const { deliveries, summary } = await find(c)
      await send(frame('job', summary))
      const progress = sendProgress(summary.jid, master, send, signal)
      const patienceMs = NO_DEADLINE_MS
      for await (const outcomes of outcomeGroups.of({ jid: summary.jid, deliveries, patienceMs }, master, signal))
        await send(frame('outcomes', outcomes))
      await Promise.race([progress, pause(LAST_PROGRESS_MS, signal)])
      await send(frame('end', { stop: summary.rollout?.check && (await find(c)).stop }))
    }
  }

  return router()
    .get('/v1/jobs', async (c) => {
      const { session } = c.var
      const query = c.req.query()
      const { jobs, next } = await searchHistory(query, session.master, hangUpOf(c))
      return c.json<object>({
        jobs: await summaries.of(jobs, session, query.minion || undefined),
        next,
      } satisfies JobPage)
    })

    .get('/v1/jobs/:jid/children', async (c) => {
      const { summary } = await find(c)
      return c.json<object>((await summaries.tree(summary.jid, c.var.session)) satisfies JobTree)
    })

    .get('/v1/jobs/:jid', async (c) => {
      const { deliveries, summary, stop } = await find(c)
      const pages: Outcomes[] = []
      for await (const page of outcomeGroups.of({ jid: summary.jid, deliveries }, c.var.session.master, hangUpOf(c)))
        pages.push(page)
      const outcomes = pages.flatMap((page) => page.outcomes)
      return c.json<object>({
        job: summary,
        stop,
        outcomes,
        groups: pages.flatMap((page) => page.groups),
      } satisfies JobDetail)
    })

    .get('/v1/jobs/:jid/live', (c) => streams.open(c, live(c)))

    .get('/v1/jobs/:jid/minions/:minion', async (c) => {
      const { jid, minion } = c.req.param()
      const part = (await partInHistory(c, minion).catch(unlessDropped)) ?? (await keptHighstate(c, jid, minion))
      if (part === undefined)
        throw new BrineError('not_found', `there is no job ${jid} on '${minion}' that you may see`)
      const { summary, outcome } = part
      const { status, retcode, finishedAt } = outcome
      const commits = outcome.payload === null ? [] : commitsOfPayload(outcome.payload)
      const contents = { ...contentsOf(shownResult(outcome)), ...(commits.length > 0 && { commits }) }
      return c.json<object>({ job: summary, minion, status, retcode, finishedAt, ...contents } satisfies Report)
    })

    .post('/v1/jobs/:jid/cancel', async (c) =>
      c.json((await c.var.session.master.ask('cancel', c.req.param())) satisfies Cancellation),
    )
}

/** Progress is only a courtesy, which one who sees a part of the job is refused. The outcomes tell of any real fault. */
async function sendProgress(jid: string, master: MasterClient, ...[send, signal]: Parameters<Producer>): Promise<void> {
  try {
    for await (const { counts, slowest, output } of master.stream('progress', { jid }, signal))
      await send(frame('progress', { counts, slowest, output }))
  } catch (error) {
    if (!(error instanceof BrineError || error instanceof HTTPException)) throw error
  }
}
