import { appendFileSync, readFileSync } from 'node:fs'

/**
 * A job writes `started` and `finished` itself, and `spooled` follows once its report is on the minion's disk. A Salt
 * minion has no spool, and writes `returned` once the master has acknowledged its result.
 * Whoever sends jobs and kills minions or masters writes the others, so that one file gives the order of everything.
 */
export type LedgerEvent =
  'sent' | 'acknowledged' | 'started' | 'finished' | 'spooled' | 'returned' | 'killed' | 'orphaned'

export interface LedgerEntry {
  readonly event: LedgerEvent
  readonly minion: string
  /** Names a job before the master has given it an id. Empty for `killed`, and for `orphaned`: a Salt minion's master was killed. */
  readonly ticket: string
}

/** One write to a file opened for appending, so lines of different processes never mix, and a kill loses none. */
export function writeLedger(path: string, event: LedgerEvent, minions: readonly string[], ticket = ''): void {
  appendFileSync(path, minions.map((minion) => `${event} ${minion} ${ticket}\n`).join(''))
}

export function readLedger(path: string): LedgerEntry[] {
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1)
  return lines.map((line) => {
    const [event, minion = '', ticket = ''] = line.split(' ')
    return { event: event as LedgerEvent, minion, ticket }
  })
}
