import { hash } from 'node:crypto'
import { remember } from '../../shared/base/collections/remember.ts'
import { someOf } from '../../shared/base/text/words.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Outcome } from '../core/store.ts'
import { type NotableState, notableStates } from './notable-states.ts'
import { shownResult } from './outcomes.ts'

interface Group {
  readonly verdict: string
  /** One member's result, less the states that had nothing to do. */
  readonly sample: Value
  readonly minions: string[]
}

const DATA_FORMATS = ['json', 'yaml', 'raw']

/** OutcomeGroups the results of minions that said the same. Only one result of each kind is kept. */
export class Groups {
  readonly #groups = new Map<string, Group>()

  add(outcome: Outcome, value = shownResult(outcome)): void {
    const { digest, verdict, sample } = fold(outcome, value)
    remember(this.#groups, digest, () => ({ verdict, sample, minions: [] })).minions.push(outcome.minion)
  }

  /** The largest first, which leaves the exceptions at the bottom of the screen. */
  print(printer: Printer): void {
    const groups = [...this.#groups.values()].sort((a, b) => b.minions.length - a.minions.length)
    if (DATA_FORMATS.includes(printer.format)) {
      printer.print(
        groups.map(({ verdict, minions, sample }) =>
          Dict.of({ status: verdict, minions: minions.sort(), return: sample }),
        ),
      )
      return
    }
    for (const { verdict, minions, sample } of groups) {
      const heading = `${minions.length} ${verdict} (${someOf(minions)})`
      if (verdict === 'unchanged') printer.note('green', heading)
      else printer.print(new Dict([[heading, sample]]), verdict === 'failed')
    }
  }
}

/** Outcomes that say the same have the same `digest`. */
export function fold(outcome: Outcome, value = shownResult(outcome)): Omit<Group, 'minions'> & { digest: string } {
  const states = value instanceof Dict && value.size > 0 ? notableStates(value) : undefined
  const verdict = outcome.status === 'succeeded' && states !== undefined ? verdictOf(states) : outcome.status
  const digest = hash('sha256', verdict + repr(states?.map(comparedFields) ?? value), 'base64')
  const sample = states === undefined ? value : new Dict(states.map(({ key, fields }) => [key, fields]))
  return { digest, verdict, sample }
}

function verdictOf(states: readonly NotableState[]): string {
  if (states.length === 0) return 'unchanged'
  return states.some(({ verdict }) => verdict === 'would change') ? 'would change' : 'changed'
}

/** Times and process ids differ everywhere, and say nothing. */
function comparedFields({ key, verdict, comment, changes = null }: NotableState): Value {
  const withoutPid = changes instanceof Dict ? new Dict([...changes].filter(([name]) => name !== 'pid')) : changes
  return [key, verdict, comment, withoutPid]
}
