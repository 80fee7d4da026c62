import { HTTPException } from 'hono/http-exception'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params } from '../../../shared/data/params/params.ts'
import { flag, listOf, oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { submit } from '../../control/client/jobs.ts'
import type { RolloutRequest, Submission } from '../../control/protocol/messages.ts'
import { type Amount, isZero, readAmount } from '../../core/jobs/amount.ts'
import { readObject } from '../http/bodies.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import { FleetCall } from '../salt/fleet-call.ts'
import type { JobDraft, JobReceipt } from '../shapes.ts'
import type { JobSummaries } from '../views/job-summaries.ts'
import { haveSameIds, Repeat } from '../views/repeats.ts'

/** In these, empty text stands for none. */
const OWN_PARAMS = {
  canary: optional(text, 'A count, a share or a compound target, which goes first.'),
  max_failures: optional(text, 'Start no more once there are more failures than this.'),
  minions: optional(listOf(text), 'The job is sent only if its target matches exactly these.'),
} satisfies Params

const REPEAT_PARAMS = {
  ...OWN_PARAMS,
  batch: optional(text, 'Run on this many minions at a time.'),
  batch_wait: optional(zeroOrMore, 'Seconds to wait after a minion has ended, before starting another.'),
  tgt: optional(text, 'The minions.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  fun: optional(text, 'The function.'),
  arg: optional(listOf(text), 'All its arguments, as on the command line.'),
  test: defaulted(flag, false, 'Make it a dry run.'),
} satisfies Params

type Terms = Args<typeof OWN_PARAMS> & Partial<Pick<Args<typeof REPEAT_PARAMS>, 'batch' | 'batch_wait'>>

/** Starting a job: a new one, or a stored one again. */
export function sendingRoutes(
  { config: { options }, master: own }: RunnerCaller,
  clients: Clients,
  summaries: JobSummaries,
) {
  async function find(c: Exchange) {
    const { master } = c.var.session
    const { job, deliveries } = await master.ask('job', { jid: c.req.param('jid') ?? '' })
    return { job, deliveries, repeat: new Repeat(job, deliveries, { own, user: master }, options.secret_keys) }
  }

  return router()
    .post('/v1/jobs', async (c) => {
      clients.require('local_async')
      const fields = [...(await readObject(c))]
      const isOwn = ([name]: (typeof fields)[number]) => Object.hasOwn(OWN_PARAMS, String(name))
      const terms = bind({ name: c.req.path, params: OWN_PARAMS }, [], new Dict(fields.filter(isOwn)))
      const low = new Dict(fields.filter((field) => !isOwn(field)))
      return send(c, new FleetCall('local_async', low, c.var.session, options, 'parsed').submission, terms)
    })

    .get('/v1/jobs/:jid/repeat', async (c) => {
      const { job, deliveries, repeat } = await find(c)
      const { target: tgt, targetType: tgt_type } = await repeat.target()
      const [summary = summaries.summarize(job, deliveries)] = await summaries.of([job], c.var.session)
      return c.json<object>({ job: summary, tgt, tgt_type, fun: repeat.call.fun, arg: repeat.words } satisfies JobDraft)
    })

    .post('/v1/jobs/:jid/repeat', async (c) => {
      clients.require('local_async')
      const asked = bind({ name: 'a repeat of a job', params: REPEAT_PARAMS }, [], await readObject(c))
      const { tgt, tgt_type, fun, arg, test } = asked
      const target = tgt === undefined ? undefined : { target: tgt, targetType: tgt_type }
      const { repeat } = await find(c)
      return send(c, await repeat.submission({ target, fun, words: arg, test }), asked)
    })
}

async function send(c: Exchange, submission: Submission, terms: Terms): Promise<Response> {
  const { master } = c.var.session
  // The master would take it for a lack of permission.
  if (!/^[\w-]+\.\w+$/.test(submission.fun))
    throw new BrineError('invalid', "'fun' must be written as module.function, such as test.ping")
  const rollout = rolloutWith(submission.rollout, terms)
  if (terms.minions !== undefined) {
    const { target, targetType, delimiter } = submission
    const matched = (await master.ask('minions', { target, targetType, delimiter })).minions.map(({ id }) => id)
    if (!haveSameIds(terms.minions, matched))
      throw new HTTPException(409, { message: 'the target matches other minions by now, so no job was sent' })
  }
  const { jid, minions } = await submit({ ...submission, rollout }, master)
  if (jid === undefined) throw new BrineError('invalid', 'the target matches no minion, so no job was sent')
  return c.json({ jid, minions } satisfies JobReceipt, 202)
}

function rolloutWith(before: RolloutRequest | undefined, terms: Terms): RolloutRequest | undefined {
  const { batch, batch_wait, canary, max_failures } = terms
  const rollout: RolloutRequest = {
    ...before,
    ...(batch !== undefined && { window: sizeOf(batch, 'batch') }),
    ...(batch_wait !== undefined && { waitMs: batch_wait * 1000 }),
    ...(max_failures !== undefined && { maxFailures: amountOf(max_failures, 'max_failures') }),
    ...(canary !== undefined && {
      canary: /^\d*$|%$/.test(canary) ? sizeOf(canary, 'canary') : { target: canary, targetType: 'compound' },
    }),
  }
  // A limit that could stop nothing must not look as if it protected the fleet.
  if (rollout.window === undefined && (rollout.maxFailures !== undefined || rollout.check !== undefined))
    throw new BrineError('invalid', "a limit on failures, or a health check, needs 'batch'")
  return rollout.window === undefined && rollout.canary === undefined ? undefined : rollout
}

function amountOf(written: string, name: string): Amount | undefined {
  const amount = readAmount(written)
  if (amount !== undefined || written === '') return amount
  throw new BrineError('invalid', `'${name}' must be a count such as 5, or a share such as 10%`)
}

function sizeOf(written: string, name: string): Amount | undefined {
  const amount = amountOf(written, name)
  if (amount !== undefined && isZero(amount)) throw new BrineError('invalid', `'${name}' must be above zero`)
  return amount
}
