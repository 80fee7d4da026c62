import { remember } from '../../../../shared/base/collections/remember.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { anything, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { includes } from '../../../../shared/data/values/compare.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import type { Value } from '../../../../shared/data/values/value.ts'
import { converged, refused } from '../../../api/plan.ts'
import { defineState, type Probe } from '../../../api/state.ts'
import { refersTo } from '../../lowstate.ts'

interface Accumulator {
  readonly chunks: Value[]
  /** The low data of the states that fed it. */
  readonly feeders: Dict[]
}

const runs = new WeakMap<readonly Dict[], Map<string, Map<string, Accumulator>>>()

/** The accumulators of a file, by name. They live in memory for one run, so a dry run fills them too. */
export function accumulatorsOf(probe: Probe, filename: string): Map<string, Accumulator> {
  const files = remember(runs, probe.lowstate, () => new Map<string, Map<string, Accumulator>>())
  return remember(files, filename, () => new Map<string, Accumulator>())
}

/** Whether the state `feeder` is declared to come before the state `consumer`. */
export function feeds(feeder: Dict, consumer: Dict): boolean {
  return ['require', 'watch'].some(
    (kind) => refersTo(feeder, `${kind}_in`, consumer) || refersTo(consumer, kind, feeder),
  )
}

export const accumulated = defineState({
  name: 'file.accumulated',
  summary: 'Collect text for a later file.managed template (as `accumulator`) or file.blockreplace.',
  params: {
    name: required(text, 'The name of the accumulator.'),
    filename: required(text, 'The file that it is for.'),
    text: required(oneOrMore(anything), 'What to add, unless it is there already.'),
  },
  plan({ name, filename, text: chunks }, probe) {
    if (chunks[0] === null) return refused('No text supplied for accumulator')
    const { low } = probe
    if (!probe.lowstate.some((other) => other.get('state') === 'file' && feeds(low, other)))
      return refused(`Orphaned accumulator ${name} in ${probe.origin.sls}:${probe.origin.id}`)
    const accumulator = remember(
      accumulatorsOf(probe, filename),
      name,
      (): Accumulator => ({ chunks: [], feeders: [] }),
    )
    accumulator.feeders.push(low)
    for (const chunk of chunks) if (!includes(accumulator.chunks, chunk)) accumulator.chunks.push(chunk)
    return converged(`Accumulator ${name} for file ${filename} was charged by text`)
  },
})
