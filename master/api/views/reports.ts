import { readStateResults, type StateResult } from '../../../shared/cli/output/state-results.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import type { Json, ReportState } from '../shapes.ts'
import { jsonOf } from './json.ts'

const DAY_MS = 86_400_000

/** A result as its states, if it is a state run's, or else as it is. */
export function contentsOf(result: Value): { states: ReportState[] } | { value: Json } {
  const states = readStateResults(stepsOf(result) ?? result)
  if (states === undefined || states.length === 0) return { value: jsonOf(result) }
  const keys = new Map(states.map(({ key, fields }) => [fields.get('__run_num__'), key]))
  const starts = startsOf(states)
  return {
    states: states.map((state, index) => ({
      key: state.key,
      id: state.id,
      name: state.name,
      function: state.function,
      sls: textOrNull(state.fields.get('__sls__')),
      result: state.result,
      comment: state.comment,
      changes: jsonOf(state.changes ?? null),
      warnings: state.warnings,
      startMs: starts[index] ?? 0,
      durationMs: Number.parseFloat(state.duration) || 0,
      requisites: requisitesOf(state, keys),
    })),
  }
}

/** An orchestration has its states under `data` and the master's id. */
function stepsOf(result: Value): Value | undefined {
  const data = result instanceof Dict && result.get('outputter') === 'highstate' ? result.get('data') : undefined
  return data instanceof Dict && data.size === 1 ? data.values()[0] : undefined
}

function textOrNull(value: Value | undefined): string | null {
  return typeof value === 'string' ? value : null
}

/** A result has only the time of day, and a run may cross midnight. One that has no time is put with the one before. */
function startsOf(states: readonly StateResult[]): number[] {
  let first: number | undefined
  let latest = 0
  return states.map(({ started = '' }) => {
    const [, hours, minutes, seconds] = /^(\d\d):(\d\d):(\d\d(?:\.\d+)?)$/.exec(started) ?? []
    if (seconds === undefined) return latest
    const ofDay = Math.round(((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000)
    first ??= ofDay
    // A parallel state may have begun a little before the one that is numbered first.
    latest = ofDay < first - DAY_MS / 2 ? ofDay + DAY_MS - first : Math.max(0, ofDay - first)
    return latest
  })
}

function requisitesOf(
  { fields }: StateResult,
  keys: ReadonlyMap<Value | undefined, string>,
): ReportState['requisites'] {
  const byKind = fields.get('__requisites__')
  return [...(byKind instanceof Dict ? byKind : [])].flatMap(([kind, numbers]) =>
    (sequenceItems(numbers) ?? []).flatMap((number) => {
      const key = keys.get(number)
      return key === undefined ? [] : [{ kind: str(kind), key }]
    }),
  )
}
