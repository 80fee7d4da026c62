import * as z from 'zod/mini'
import { unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { JOB_STATUSES } from '../../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { withoutReal } from '../../../shared/protocol/payload.ts'
import { LOG_LEVELS } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { followJob } from '../../core/jobs/follow-job.ts'
import { followMasterJobs, MAX_MASTER_REPORT_BYTES, submitToMaster } from '../../core/jobs/master-jobs.ts'
import { type SubmitSetup, submit } from '../../core/jobs/submit.ts'
import { watchJob } from '../../core/jobs/watch-job.ts'
import { bytes, FIRED_EVENT, jid, milliseconds, name, nothing, TARGET, whole } from '../../core/schemas.ts'
import { MASTER_ID, type Store } from '../../core/store.ts'
import { MAX_HIGHSTATES_PER_PAGE } from '../client/jobs.ts'
import type { Handlers } from './server.ts'

const MAX_JOBS_PER_PAGE = 1000

const MAX_METADATA_LENGTH = 16_384

const isJson = (text: string): boolean => unlessRefused(() => loadJson(text)) !== undefined
const natural = whole(0, Number.MAX_SAFE_INTEGER)
const AMOUNT = z.union([z.object({ count: natural }), z.object({ percent: z.number().check(z.gte(0), z.lte(100)) })])
const ROLLOUT = z.partial(
  z.object({
    window: AMOUNT,
    windowFrom: natural,
    waitMs: milliseconds,
    maxFailures: AMOUNT,
    mayFail: z.array(name),
    absenceFails: z.boolean(),
    falseFails: z.boolean(),
    canary: z.union([AMOUNT, z.object(TARGET)]),
    check: z.object({ fun: name.check(z.minLength(1)), args: bytes(MAX_ARGUMENT_BYTES) }),
  }),
)

const REACTION = z.object({ event: natural, tag: z.string(), rule: z.string(), file: z.string() })
const ORIGIN = {
  cause: z.optional(
    z.partial(
      z.object({
        depth: natural,
        parent: jid,
        reaction: REACTION,
        schedule: z.string(),
        logLevel: z.enum(LOG_LEVELS),
        announced: z.boolean(),
      }),
    ),
  ),
  once: z.optional(z.string().check(z.maxLength(200))),
}

export function jobHandlers(setup: SubmitSetup & { readonly store: Store; readonly options: MasterOptions }) {
  const { store, jobs, rollouts } = setup
  return {
    submit: {
      schema: z.object({
        ...TARGET,
        fun: name,
        args: bytes(MAX_ARGUMENT_BYTES),
        ttlMs: z.optional(milliseconds),
        subset: z.optional(natural),
        rollout: z.optional(ROLLOUT),
        snapshot: z.optional(name),
        metadata: z.optional(z.string().check(z.maxLength(MAX_METADATA_LENGTH), z.refine(isJson))),
        ...ORIGIN,
      }),
      answer: (submission, requester) => submit(submission, requester, setup),
    },
    submitToMaster: {
      schema: z.object({ fun: name.check(z.regex(/^(runner|wheel)\./)), args: bytes(MAX_ARGUMENT_BYTES), ...ORIGIN }),
      answer: (submission, { user }) => submitToMaster(submission, user, setup),
    },
    masterJobs: { schema: nothing, answer: (_question, { signal }) => followMasterJobs(jobs, store, signal) },
    claimMasterJob: { schema: z.object({ jid }), answer: (job) => jobs.claim({ ...job, minion: MASTER_ID }, true) },
    endMasterJob: {
      schema: z.object({
        jid,
        status: z.enum(['succeeded', 'failed', 'interrupted']),
        retcode: z.int(),
        payload: bytes(MAX_MASTER_REPORT_BYTES),
        event: z.optional(z.object(FIRED_EVENT)),
      }),
      async answer({ event, ...report }) {
        // A report of a job that has been dropped would bring it back as a minion's.
        await jobs.find(report.jid)
        await jobs.report(
          MASTER_ID,
          { ...report, origin: 'master' },
          event && { ...event, data: decodeDict(event.data) },
        )
        return {}
      },
    },
    follow: {
      schema: z.object({
        jid,
        patienceMs: z.optional(milliseconds),
        minions: z.optional(z.array(name)),
        unmask: z.optional(z.boolean()),
      }),
      answer: (following, { signal }) => followJob(following, jobs, store, signal),
    },
    progress: {
      schema: z.object({ jid }),
      answer: (question, { signal }) => watchJob(question.jid, jobs, store, signal),
    },
    cancel: {
      schema: z.object({ jid }),
      async answer(question) {
        await rollouts.cancelChecks(question.jid)
        return jobs.cancel(question.jid)
      },
    },
    job: {
      schema: z.object({ jid }),
      async answer(question) {
        const found = await jobs.find(question.jid)
        return { ...found, stop: await rollouts.stopOf(found.job) }
      },
    },
    jobs: {
      schema: z.object({
        limit: whole(1, MAX_JOBS_PER_PAGE),
        before: z.optional(jid),
        createdFrom: z.optional(milliseconds),
        createdUntil: z.optional(milliseconds),
        parent: z.optional(jid),
        minion: z.optional(name),
        statuses: z.optional(z.array(z.enum(JOB_STATUSES))),
      }),
      answer: (filter) => store.jobs(filter),
    },
    latestHighstates: { schema: nothing, answer: () => store.latestHighstates() },
    highstatesOf: {
      schema: z.object({ minions: z.array(name).check(z.maxLength(MAX_HIGHSTATES_PER_PAGE)) }),
      answer: async ({ minions }) =>
        (await store.highstatesOf(minions)).map((each) => ({ ...each, payload: withoutReal(each.payload) })),
    },
  } satisfies Partial<Handlers>
}
