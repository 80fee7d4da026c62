import { describeError, isExpected } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { float, type Value } from '../../shared/data/values/value.ts'
import type { Chunk } from '../compile/lower.ts'

/** How one state ended, or would end. */
export interface Ending {
  readonly result: boolean | null
  readonly comment: string
  readonly changes: Dict
  readonly warnings?: readonly string[]
  /** Set for a state that is not Brine's or the tree's, such as `Salt 3006.29`. */
  readonly ranIn?: string
  /** What kept the state from running: `onlyif` and its like, or `onchanges` and its like. */
  readonly skippedBy?: 'condition' | 'requisite'
}

export function unchanged(result: boolean | null, comment: string, skippedBy?: Ending['skippedBy']): Ending {
  return { result, comment, changes: new Dict(), skippedBy }
}

/** Even a bug fails only the state that hit it. */
export function failure(error: unknown): Ending {
  return unchanged(false, `${isExpected(error) ? '' : 'An exception occurred in this state: '}${describeError(error)}`)
}

/** Whether it triggers the states that watch it. A state that failed triggers only `onfail`. */
export function hasChanged({ result, changes }: Ending): boolean {
  return result === null || (result && changes.size > 0)
}

interface Timing {
  readonly runNumber: number
  readonly started: Date
  readonly milliseconds: number
}

/** A state's result in Salt's shape. */
export function resultOf(chunk: Chunk, ending: Ending, { runNumber, started, milliseconds }: Timing): Dict {
  const { result, comment, changes, warnings = [], skippedBy } = ending
  const fields: Record<string, Value | undefined> = {
    name: chunk.name,
    changes,
    result,
    comment,
    warnings: warnings.length > 0 ? [...warnings] : undefined,
    ran_in: ending.ranIn,
    skip_watch: skippedBy === 'condition' ? true : undefined,
    __state_ran__: skippedBy === 'requisite' ? false : undefined,
    __sls__: chunk.sls ?? null,
    __run_num__: runNumber,
    start_time: clockTime(started),
    duration: float(Math.round(milliseconds * 1000) / 1000),
    __id__: chunk.id,
  }
  return Dict.of(fields)
}

function clockTime(date: Date): string {
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
  return `${local.toISOString().slice(11, 23)}000`
}
