import { remember } from '../../shared/base/collections/remember.ts'
import type { Chunk } from '../compile/lower.ts'
import { type Ending, hasChanged } from './ending.ts'
import type { Group } from './target-index.ts'

/** How the states of a group ended. */
export interface Tally {
  readonly size: number
  readonly failed: readonly Chunk[]
  readonly changed: readonly Chunk[]
  /** Whether any ran and succeeded. One that its requisites skipped did not. */
  readonly anySucceeded: boolean
}

/** The endings so far. A group is counted once, however many states wait for it. */
export class Ledger {
  readonly endings = new Map<Chunk, Ending>()
  readonly #tallies = new Map<Group, Tally>()

  /** To be asked only when no more of the group will end. */
  tally(group: Group): Tally {
    return remember(this.#tallies, group, () => this.#count(group))
  }

  hasTally(group: Group): boolean {
    return this.#tallies.has(group)
  }

  #count(group: Group): Tally {
    const those = (test: (ending: Ending) => boolean) =>
      group.filter((chunk) => {
        const ending = this.endings.get(chunk)
        return ending !== undefined && test(ending)
      })
    return {
      size: group.length,
      failed: those(({ result }) => result === false),
      changed: those(hasChanged),
      anySucceeded: those(({ result, skippedBy }) => result !== false && skippedBy !== 'requisite').length > 0,
    }
  }
}
