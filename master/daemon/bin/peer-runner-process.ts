// Runs the runners that minions call under `peer_run`. The master has already decided that they may.

import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { resultPayload, toPayload } from '../../../shared/protocol/payload.ts'
import type { RunnerOutcome } from '../../../shared/protocol/peer-calls.ts'
import { acting, type RunnerCaller } from '../../automation/runner.ts'
import { callRunner } from '../../automation/runners/call.ts'
import type { PeerRun } from '../../control/access/peer-interface.ts'
import type { FromPeerRunners, ToPeerRunners } from '../children/peer-runners.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster("a minion's runner", (caller) => {
  process.on('message', async ({ serial, ...call }: ToPeerRunners) => {
    const answer: FromPeerRunners = { kind: 'ran', serial, ...(await run(call, caller)) }
    process.send?.(answer, () => {})
  })
})

async function run({ fun, args, peer, depth }: PeerRun, outer: RunnerCaller): Promise<RunnerOutcome> {
  const caller = acting({ ...outer, peer, depth })
  const { secrets } = caller
  try {
    const call = { ...decodeArguments(args), fun }
    secrets.add(call.secrets ?? [])
    const { value: real, status } = await callRunner(call, caller)
    const { value, hidden } = secrets.addUnderKeys(real).separate(real)
    const payload = resultPayload(hidden.length === 0 ? { value } : { value, real: { value: real, secrets: hidden } })
    return { failed: status !== Exit.success, payload }
  } catch (error) {
    return { failed: true, payload: toPayload(secrets.maskText(`ERROR: ${describeError(error)}`)) }
  }
}
