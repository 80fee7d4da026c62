// Jobs that run on the master: orchestrations, other runners and wheel functions. They are stored, claimed, cancelled and
// reported like any job, with the master in the place of a minion.

import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { clock } from '../clock.ts'
import { type MasterOptions, masterIdOf } from '../config.ts'
import { MASTER_ID, type NewJob, ON_MASTER, type Store } from '../store.ts'
import type { JobService } from './job-service.ts'
import { refuseCallerArgument } from './submit.ts'

/** It waits for its turn for as long as that takes, but a job must have a time. */
const TTL_MS = 365 * 86_400_000
const RETRY_MS = 500

/** As it is stored, which is compressed. It must fit in one request on the operators' socket. */
export const MAX_MASTER_REPORT_BYTES = 24 * 2 ** 20

/** `fun` starts with `runner.` or `wheel.`. */
export type MasterSubmission = Pick<NewJob, 'fun' | 'args' | 'cause' | 'once'>

export interface OpenJob {
  readonly jid: string
  /** An operator has asked for it to be stopped. */
  readonly cancel: boolean
}

export function masterFunctionOf(fun: string): { kind: 'runner' | 'wheel'; name: string } {
  return { kind: fun.startsWith('wheel.') ? 'wheel' : 'runner', name: fun.slice(fun.indexOf('.') + 1) }
}

export async function submitToMaster(
  submission: MasterSubmission,
  user: string,
  { options, jobs }: { readonly options: Pick<MasterOptions, 'id'>; readonly jobs: JobService },
): Promise<string> {
  refuseCallerArgument(decodeArguments(submission.args))
  const createdAt = clock.now()
  const terms = { target: masterIdOf(options), targetType: ON_MASTER, createdAt, expiresAt: createdAt + TTL_MS }
  return (await jobs.submit({ ...submission, ...terms, user, lenient: false }, [MASTER_ID])).jid
}

/** Gives the master's open jobs, oldest first, and then each new one. It gives them all again when one may have been cancelled. */
export async function* followMasterJobs(
  jobs: JobService,
  store: Pick<Store, 'owed'>,
  signal: AbortSignal,
): AsyncGenerator<OpenJob[]> {
  const notifier = new Notifier()
  let news: 'none' | 'new job' | 'any' = 'any'
  const onNotified = (isNewJob: boolean): void => {
    news = isNewJob && news !== 'any' ? 'new job' : 'any'
    notifier.notify()
  }
  jobs.forMaster.on('notified', onNotified)
  try {
    for (let after = ''; !signal.aborted; ) {
      if (news === 'any') after = ''
      news = 'none'
      const page = await store.owed(MASTER_ID, after).catch((error: unknown) => {
        if (!hasCode(error, 'unavailable')) throw error
      })
      if (page === undefined) {
        await pause(RETRY_MS, signal)
        continue
      }
      after = page.jobs.at(-1)?.jid ?? after
      if (page.jobs.length > 0) yield page.jobs.map(({ jid, cancel = false }) => ({ jid, cancel }))
      if (!page.more && news === 'none') await notifier.wait(jobs.peers.recheckMs, signal)
    }
  } finally {
    jobs.forMaster.off('notified', onNotified)
  }
}
