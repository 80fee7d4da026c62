import type { Highstate } from '../../core/store.ts'
import type { MasterClient } from './client.ts'

export const MAX_HIGHSTATES_PER_PAGE = 100

/** The last own highstates of those of these minions that have one, read from the master a page at a time. */
export async function* highstatesOf(minions: readonly string[], master: MasterClient): AsyncGenerator<Highstate> {
  for (let at = 0; at < minions.length; at += MAX_HIGHSTATES_PER_PAGE)
    yield* await master.ask('highstatesOf', { minions: minions.slice(at, at + MAX_HIGHSTATES_PER_PAGE) })
}
