import { remember } from '../../../shared/base/collections/remember.ts'
import { defaulted } from '../../../shared/data/params/params.ts'
import { oneOf, text } from '../../../shared/data/params/types.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import { highstatesOf } from '../../control/client/jobs.ts'
import { type NotableState, notableStates } from '../../display/notable-states.ts'
import { defineRunner } from '../runner.ts'

/** Minions by state, then by what became of it. */
type Drift = Map<string, Map<string, string[]>>

export const report = defineRunner({
  name: 'drift.report',
  summary:
    "From the last run of each minion's own highstate, real or dry, show which states differed from the tree, and where. No minion is asked.",
  params: {
    tgt: defaulted(text, '*', 'The minions to report on.'),
    tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  },
  async run({ tgt, tgt_type }, { master }) {
    const unreported = new Set(
      (await master.ask('minions', { target: tgt, targetType: tgt_type })).minions.map(({ id }) => id),
    )
    const drifted: Drift = new Map()
    const converged: string[] = []
    const refused: string[] = []
    for await (const { minion, payload } of highstatesOf([...unreported], master)) {
      unreported.delete(minion)
      const states = notableStates(fromPayload(payload))
      if (states === undefined) refused.push(minion)
      else if (states.length === 0) converged.push(minion)
      else for (const state of states) note(drifted, state, minion)
    }
    for (const verdicts of drifted.values()) for (const minions of verdicts.values()) minions.sort()
    return { drifted, converged: converged.sort(), 'did not run': refused.sort(), 'no highstate': [...unreported] }
  },
})

/** A state's name is left out, since it often differs from host to host. So one with `names` comes here for each. */
function note(drift: Drift, { function: fun, id, verdict }: NotableState, minion: string): void {
  const verdicts = remember(drift, `${fun} ${id}`, () => new Map<string, string[]>())
  const minions = remember(verdicts, verdict, (): string[] => [])
  if (minions.at(-1) !== minion) minions.push(minion)
}
