import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { readStateResults } from '../../../shared/cli/output/state-results.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import type { RunnerCaller } from '../runner.ts'
import { callRunner } from './call.ts'

/** Calls a runner that nobody watches, and throws if it did not succeed. Results may hold secrets, and are not quoted. */
export async function runUnattended(call: Call, caller: RunnerCaller): Promise<void> {
  const { value, status } = await callRunner(call, caller)
  if (status !== Exit.success)
    throw new BrineError('failed', [`${call.fun} did not succeed`, ...faultsIn(value)].join(': '))
}

/** Where an orchestration went wrong: its failed states, or why it did not compile. */
function faultsIn(value: Value): string[] {
  const data = value instanceof Dict && value.get('outputter') === 'highstate' ? value.get('data') : undefined
  const [results] = data instanceof Dict ? data.values() : []
  if (results === undefined) return []
  if (Array.isArray(results)) return results.map(str)
  const failed = readStateResults(results)?.filter(({ result }) => result === false) ?? []
  return [`the states that failed are ${failed.map(({ id }) => `'${id}'`).join(', ')}`]
}
