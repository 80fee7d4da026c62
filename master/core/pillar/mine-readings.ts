import { createHash } from 'node:crypto'
import { pack } from '../../../shared/protocol/frames.ts'
import type { MineFinding, MineQuery } from '../../../shared/protocol/mine.ts'

/** What a render found in the mine. */
export interface MineReading {
  readonly query: MineQuery
  /** Undefined where some entry is only for some readers. */
  readonly digest: string | undefined
}

/** Gives the `digest` that a reading would have now. */
export type MineDigests = (query: MineQuery) => Promise<MineReading['digest']>

export function digestOfFindings(findings: readonly MineFinding[]): string {
  const digest = createHash('sha256')
  for (const { minion, name, payload } of findings) digest.update(pack([minion, name, payload.length])).update(payload)
  return digest.digest('hex')
}
