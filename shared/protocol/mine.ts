import type { TargetExpression } from '../targeting/target-types.ts'

/** One named value that a minion shares with others. */
export interface MineEntry {
  readonly name: string
  /** From `toPayload`. */
  readonly payload: Uint8Array
  /** The minions that may read it; all, if left out. */
  readonly readers?: TargetExpression
}

export interface MineUpdate {
  readonly put: readonly MineEntry[]
  /** Done first. */
  readonly remove: readonly string[] | 'all'
}

export interface MineQuery extends TargetExpression {
  readonly names: readonly string[]
}

export interface MineFinding extends MineEntry {
  readonly minion: string
}
