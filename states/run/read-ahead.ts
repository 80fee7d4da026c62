import type { Context } from '../../modules/api/context.ts'
import type { Chunk } from '../compile/lower.ts'

/** Each begins the query that all the states of a module share. A back end drops the answer if the host changes meanwhile. */
const QUERIES = new Map<string, (context: Context, chunks: readonly Chunk[]) => Promise<unknown>>([
  [
    'pkg',
    async (context) => context.use((await import('../../modules/packages/backend.ts')).packages).read.inventory(),
  ],
  [
    'service',
    async (context, chunks) => {
      const { read } = context.use((await import('../../modules/services/backend.ts')).services)
      return read.readAhead(chunks.map(({ name }) => name).filter((name) => typeof name === 'string'))
    },
  ],
])

/**
 * Asks the package manager and systemd, side by side, what states will ask them later. It never fails: a fault is left for
 * the state that asks in its turn.
 */
export async function readAhead(chunks: readonly Chunk[], context: Context): Promise<void> {
  await Promise.allSettled(
    Array.from(QUERIES, async ([module, query]) => {
      const own = chunks.filter((chunk) => chunk.module === module)
      if (own.length > 0) await query(context, own)
    }),
  )
}
