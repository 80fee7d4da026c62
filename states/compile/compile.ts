import { compileGlob } from '../../shared/data/python/glob.ts'
import { applyExtensions } from './extend.ts'
import { excluded, type High } from './high.ts'
import { invertRequisites } from './invert-requisites.ts'
import { type Chunk, lower } from './lower.ts'
import type { Problems } from './problems.ts'
import { verifyHigh } from './verify.ts'

/** States ready to run. */
export interface LowState {
  readonly chunks: readonly Chunk[]
  /** Every SLS that was rendered. */
  readonly rendered: ReadonlySet<string>
}

/** Changes `high` as it goes. Where there are errors it still compiles what it can, so that lint can go on. */
export function compile(high: High, problems: Problems): LowState {
  applyExtensions(high, problems)
  verifyHigh(high, problems)
  invertRequisites(high, problems)
  applyExcludes(high)
  return { chunks: lower(high, problems), rendered: high.rendered }
}

function applyExcludes(high: High): void {
  const patterns = excluded(high, 'sls').map(compileGlob)
  for (const id of excluded(high, 'id')) high.declarations.delete(id)
  for (const [id, { sls }] of high.declarations)
    if (sls !== undefined && patterns.some((matches) => matches(sls))) high.declarations.delete(id)
}
