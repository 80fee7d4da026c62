import type { Context } from '../../modules/api/context.ts'
import type { Chunk } from '../compile/lower.ts'

/** Other states may wait for something else to change the host, so an answer that has lain unused longer is not trusted. */
const MAX_IDLE_MS = 1000

/** The query that all the states of a module share. A back end drops the answer if the run changes the host meanwhile. */
interface Query {
  begin(names: readonly string[]): Promise<unknown>
  forget?(): void
}

const QUERIES = new Map<string, (context: Context) => Promise<Query>>([
  [
    'pkg',
    async (context) => {
      const { read, forget } = context.use((await import('../../modules/packages/backend.ts')).packages)
      return { begin: () => read.inventory(), forget }
    },
  ],
  [
    'service',
    async (context) => {
      const { read, forget } = context.use((await import('../../modules/services/backend.ts')).services)
      return { begin: (names) => read.readAhead(names), forget }
    },
  ],
])

interface Reading {
  /** Settles with the first answer. A fault is left for the state that asks in its turn. */
  readonly query: Promise<Query | undefined>
  usedAt: number
}

/** Asks the package manager and systemd, side by side, what states will ask them later. It never fails. */
export class ReadAhead {
  readonly #readings = new Map<string, Reading>()

  constructor(chunks: readonly Chunk[], context: Context) {
    for (const [module, open] of QUERIES) {
      const own = chunks.filter((chunk) => chunk.module === module)
      if (own.length === 0) continue
      const names = own.map(({ name }) => name).filter((name) => typeof name === 'string')
      const begin = async (query: Query): Promise<Query> => {
        await query.begin(names).catch(() => {})
        return query
      }
      this.#readings.set(module, { query: open(context).then(begin, () => undefined), usedAt: performance.now() })
    }
  }

  /** Runs a state, on no answer that is too old. */
  async around<T>({ module }: Chunk, run: () => Promise<T>): Promise<T> {
    const reading = this.#readings.get(module)
    if (reading === undefined) return run()
    const isOld = performance.now() - reading.usedAt > MAX_IDLE_MS
    const query = await reading.query
    if (isOld) query?.forget?.()
    return run().finally(() => {
      reading.usedAt = performance.now()
    })
  }

  async ended(): Promise<void> {
    await Promise.all(Array.from(this.#readings.values(), ({ query }) => query))
  }
}
