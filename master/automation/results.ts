import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'
import { maskedOutcome } from '../core/jobs/follow-job.ts'
import type { Outcome } from '../core/store.ts'
import { ProgramResults, realResult, shownResult } from '../display/outcomes.ts'
import type { RunnerCaller, RunnerContext } from './runner.ts'

/** Whether to ask the master for the real values of a job's results. */
export function needsRealValues(fun: string, { secrets, program }: RunnerCaller): boolean {
  return secrets !== undefined || (program !== undefined && !isStateRun(fun))
}

/** Each minion's result, as the runner's caller is to have it. If a program is left with masks, the runner fails. */
export function resultsFor(fun: string, outcomes: readonly Outcome[], context: RunnerContext, advice = ''): Dict {
  const { secrets, program } = context
  const byMinion = (read: (outcome: Outcome) => Value): Dict =>
    new Dict(outcomes.map((each) => [each.minion, read(each)]))
  if (secrets !== undefined) return byMinion((outcome) => realResult(outcome, secrets))
  if (program === undefined || isStateRun(fun)) return byMinion(shownResult)
  const results = new ProgramResults()
  const values = byMinion((outcome) => results.of(program.mayUnmask ? outcome : maskedOutcome(outcome)))
  if (results.whyWithheld !== undefined) context.withhold(results.whyWithheld + advice)
  return values
}

/** Data that a runner has gathered itself, as its caller is to have it. `secrets` are those that it met on the way. */
export function dataFor(real: Value, secrets: Secrets, caller: RunnerCaller): { value: Value; withheld?: string } {
  if (caller.program?.mayUnmask && caller.secrets === undefined) return { value: real }
  const { value, hidden } = secrets.addUnderKeys(real).separate(real, 'by key')
  if (caller.secrets !== undefined) {
    caller.secrets.add(hidden)
    return { value: real }
  }
  if (caller.program === undefined || hidden.length === 0) return { value }
  const withheld = 'secrets are masked in the result. The real values take pillar.items unmask=True on every minion'
  return { value, withheld }
}

/** The same for a runner's own result. If a program is left with masks, the runner fails. */
export function giveData(real: Value, secrets: Secrets, context: RunnerContext): Value {
  const { value, withheld } = dataFor(real, secrets, context)
  if (withheld !== undefined) context.withhold(withheld)
  return value
}
