import { isTruthy } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import { asItems, type Value } from '../../data/values/value.ts'

/** One entry of a state run's return, read leniently, since a minion or a custom state may send anything. */
export interface StateResult {
  /** Its key in the return, and all that is under it. */
  readonly key: string
  readonly fields: Dict
  readonly id: string
  readonly name: string
  readonly function: string
  /** Null in a dry run that would change something. */
  readonly result: boolean | null
  readonly comment: string
  /** Undefined if there are none. */
  readonly changes: Value | undefined
  readonly warnings: readonly string[]
  /** Set for a state that Salt's Python ran. */
  readonly ranIn: string | undefined
  readonly started: string | undefined
  /** In milliseconds, as the minion wrote it. */
  readonly duration: string
  readonly parallel: boolean
}

/** The results in the order in which they ran, or undefined if `data` is not the return of a state run. */
export function readStateResults(data: Value): StateResult[] | undefined {
  if (!(data instanceof Dict)) return undefined
  const entries: [number, StateResult][] = []
  for (const [tag, fields] of data) {
    const parts = str(tag).split('_|-')
    if (parts.length < 4 || !(fields instanceof Dict) || !fields.has('result')) return undefined
    entries.push([Number(str(fields.get('__run_num__') ?? 0)), readResult(parts, fields)])
  }
  return entries.sort(([a], [b]) => a - b).map(([, result]) => result)
}

function readResult(tag: readonly string[], fields: Dict): StateResult {
  const result = fields.get('result')
  const changes = fields.get('changes')
  const started = fields.get('start_time')
  return {
    key: tag.join('_|-'),
    fields,
    id: tag[1] ?? '',
    name: tag.slice(2, -1).join('_|-'),
    function: `${tag[0]}.${tag.at(-1)}`,
    result: result === null ? null : isTruthy(result),
    comment: textLines(fields.get('comment')).join('\n'),
    changes: isTruthy(changes) ? changes : undefined,
    warnings: textLines(fields.get('warnings')),
    ranIn: textLines(fields.get('ran_in'))[0],
    started: started === undefined ? undefined : str(started),
    duration: str(fields.get('duration') ?? ''),
    parallel: fields.has('__parallel__'),
  }
}

function textLines(value: Value | undefined): string[] {
  return value === undefined ? [] : asItems(value).map(str)
}
