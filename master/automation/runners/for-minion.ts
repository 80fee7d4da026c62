import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { resultPayload, toPayload } from '../../../shared/protocol/payload.ts'
import type { RunnerOutcome } from '../../../shared/protocol/peer-calls.ts'
import { acting, type RunnerCaller } from '../runner.ts'
import { callRunner } from './call.ts'

/** Calls a runner for a minion's function, which needs the real result and must know which parts of it are secret. */
export async function runForMinion(fun: string, args: Uint8Array, outer: RunnerCaller): Promise<RunnerOutcome> {
  const caller = acting(outer)
  const { secrets } = caller
  try {
    if (fun === 'state.event')
      throw new BrineError('unsupported', 'state.event prints as it goes, and needs a terminal')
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
