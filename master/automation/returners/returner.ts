import type { Dict } from '../../../shared/data/values/dict.ts'
import type { FeedState } from '../../core/events/returner-records.ts'

/** What a returner is given, in Salt's shapes, with secrets masked. */
export interface Entry {
  /** `job` is a job that was sent, and `return` one result. These two are for the job cache. */
  readonly kind: 'job' | 'return' | 'event'
  readonly tag: string
  readonly data: Dict
  /** Those of the event that it was made from. */
  readonly position: number
  readonly firedAt: number
}

/** A stretch of the log, from after one position to another. */
export interface Stretch {
  readonly after: number
  readonly through: number
  /** Results are opened as they are read, and again each time. */
  entries(): Iterable<Entry>
}

/** Somewhere outside the master that keeps jobs or events. After any rejection it is closed, and then opened again. */
export interface Returner {
  /** Gives the position to go on after. */
  open(state: FeedState): Promise<number>
  /** Gives the reason for each entry that it will never take. */
  write(stretch: Stretch): Promise<string[]>
  close(): Promise<void>
}
