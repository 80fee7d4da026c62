import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { count } from '../../../shared/config/common-options.ts'
import { listOf, oneOf, readAs } from '../../../shared/data/params/types.ts'
import { compileGlob, hasGlob } from '../../../shared/data/python/glob.ts'
import { JOB_STATUSES } from '../../../shared/protocol/job.ts'
import { momentOf } from '../../automation/moments.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { newestFirst } from '../../control/client/jobs.ts'
import type { JobRecord } from '../../core/store.ts'

const DEFAULT_PAGE = 50
const MAX_PAGE = 200

type Query = Readonly<Record<string, string | undefined>>

/** The newest jobs that pass the filters of `GET /v1/jobs`, from however far back. An empty filter is none. */
export async function searchHistory(
  query: Query,
  master: MasterClient,
  signal: AbortSignal,
): Promise<{ jobs: JobRecord[]; next: string | null }> {
  const given: Query = Object.fromEntries(Object.entries(query).filter(([, value]) => value))
  const { minion, before, status, fun, user, since, until } = given
  const limit = Math.min(readAs(count, given.limit ?? DEFAULT_PAGE, "'limit'"), MAX_PAGE)
  if (minion !== undefined && hasGlob(minion))
    throw new BrineError('invalid', "'minion' must be one minion's id, with no wildcard")
  const filter = {
    minion,
    before,
    statuses: status === undefined ? undefined : readAs(listOf(oneOf(...JOB_STATUSES)), status.split(','), "'status'"),
    createdFrom: timeOf(since),
    createdUntil: timeOf(until),
  }
  const [isFun, isUser] = [anyOf(fun), anyOf(user)]
  // The store cannot match wildcards on these: a cluster's has them encrypted.
  const candidates =
    fun === undefined && user === undefined
      ? await master.ask('jobs', { ...filter, limit: limit + 1 })
      : newestFirst(filter, master)
  const jobs: JobRecord[] = []
  for await (const job of candidates) {
    if (signal.aborted) break
    // A user is found with or without their back end: `ldap:ada`, or `ada`.
    if (!isFun(job.fun) || ![job.user, job.user.replace(/^\w+:/, '')].some(isUser)) continue
    if (jobs.length === limit) return { jobs, next: jobs.at(-1)?.jid ?? null }
    jobs.push(job)
  }
  return { jobs, next: null }
}

function anyOf(wildcards = '*'): (text: string) => boolean {
  const matchers = wildcards.split(',').map((each) => compileGlob(each.trim()))
  return (text) => matchers.some((matches) => matches(text))
}

function timeOf(written: string | undefined): number | undefined {
  if (written === undefined) return undefined
  return /^\d{1,15}$/.test(written) ? Number(written) : momentOf(written)
}
