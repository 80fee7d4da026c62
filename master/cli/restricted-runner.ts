import { Exit } from '../../shared/cli/exit.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { followOnMaster } from '../automation/master-job.ts'
import type { RunnerCaller } from '../automation/runner.ts'
import { startInBackground, startRunner } from '../automation/runners/call.ts'
import { RUNNERS } from '../automation/runners/catalog.ts'
import { needsCommandLine } from '../control/access/master-call-rules.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import { ProgramResults } from '../display/outcomes.ts'

/**
 * Calls a runner for a user of `publisher_acl` or `external_auth`. This process has only that user's rights. They are all that
 * the `jobs` runners may have, but any other needs the master's, and so runs as one of the master's jobs.
 */
export async function startRestrictedRunner(call: Call, caller: RunnerCaller): ReturnType<typeof startRunner> {
  const { fun } = call
  if (RUNNERS.has(fun) && (fun.startsWith('jobs.') || needsCommandLine(fun))) return startRunner(call, caller)
  const jid = await startInBackground(call, caller)
  const masked = await followOnMaster(jid, caller)
  if (caller.program === undefined || masked.format === 'highstate' || masked.status === Exit.incomplete) return masked
  const results = new ProgramResults()
  let { value } = masked
  for await (const outcome of outcomesAcrossRestarts(jid, 0, caller.master, { unmask: true }))
    value = results.of(outcome)
  const withheld = results.whyWithheld
  return { ...masked, value, withheld, status: withheld === undefined ? masked.status : masked.status || Exit.denied }
}
