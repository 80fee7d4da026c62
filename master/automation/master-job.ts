// Hands a runner or a wheel function to the master as a job, and follows it.

import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { type Call, encodeArguments } from '../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../shared/protocol/limits.ts'
import { fromPayload, warningsOfPayload } from '../../shared/protocol/payload.ts'
import type { MasterCallKind } from '../control/access/permissions.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import type { MasterClient } from '../control/client/client.ts'
import type { JobCause, Outcome } from '../core/store.ts'
import { detachOnInterrupt } from '../display/show-job.ts'
import { causeOf } from './fleet-job.ts'
import { replayLog } from './job-log.ts'
import type { RunnerCaller, RunnerReturn } from './runner.ts'

const WHY_NO_RESULT: Readonly<Record<string, string>> = {
  queued: 'It is waiting for its turn.',
  running: 'It is still running.',
  cancelled: 'It was cancelled before it started.',
  interrupted: 'It was under way when the store was restored or moved, and was not resumed.',
}

/** Gives the job's id. */
export async function sendToMaster(
  kind: MasterCallKind,
  call: Call,
  { master, depth, secrets }: RunnerCaller,
  wishes: Pick<JobCause, 'logLevel' | 'announced'> = {},
): Promise<string> {
  const args = encodeArguments(secrets?.markArguments(call) ?? call)
  if (args.length > MAX_ARGUMENT_BYTES)
    throw new BrineError('limit', `a job's arguments may take up to ${MAX_ARGUMENT_BYTES} bytes`)
  return master.ask('submitToMaster', { fun: `${kind}.${call.fun}`, args, cause: { ...causeOf(depth), ...wishes } })
}

/** Waits for the job's end, through restarts of the master. */
export async function outcomeOnMaster(jid: string, master: MasterClient): Promise<Outcome> {
  for await (const outcome of outcomesAcrossRestarts(jid, 0, master)) return outcome
  throw new BrineError('failed', `the master gave no outcome of job ${jid}`)
}

/** What the runner returned, masked, or else why it did not. */
function resultOnMaster({ payload, status }: Outcome): Value {
  return payload === null ? (WHY_NO_RESULT[status] ?? status) : fromPayload(payload)
}

/** Gives what the runner would have given if it had been called here, but masked. Ctrl-C leaves the job running. */
export async function followOnMaster(
  jid: string,
  { master, log }: RunnerCaller,
): Promise<RunnerReturn & { format: string }> {
  const stopWatching = detachOnInterrupt(jid)
  const outcome = await outcomeOnMaster(jid, master).finally(stopWatching)
  if (outcome.payload !== null) replayLog(warningsOfPayload(outcome.payload), log)
  const value = resultOnMaster(outcome)
  const hasEnded = outcome.status === 'succeeded' || outcome.status === 'failed'
  const format = value instanceof Dict && value.get('outputter') === 'highstate' ? 'highstate' : 'nested'
  return { value, format, status: hasEnded ? (outcome.retcode ?? Exit.failed) : Exit.incomplete }
}
