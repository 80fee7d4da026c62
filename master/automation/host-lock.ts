import { randomBytes } from 'node:crypto'
import { pause } from '../../shared/base/async/wait.ts'
import { BrineError, describeError } from '../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from './runner.ts'

const COLLECTION = 'handover-locks-v1'
/** The lock of a runner that was killed lapses after this long. */
const LEASE_MS = 20_000
const RENEW_MS = 4000
const POLL_MS = 1000

/** Keeps two migrations, through any masters, from changing one host at once. Waits up to `patienceMs` for the other. */
export async function withHostLock<T>(
  id: string,
  patienceMs: number,
  { master, log }: Pick<RunnerCaller, 'master' | 'log'>,
  work: () => Promise<T>,
): Promise<T> {
  const value = randomBytes(16)
  const put = (expected: Uint8Array | null, expiresAt = Date.now() + LEASE_MS): Promise<boolean> =>
    master.ask('putRecord', { collection: COLLECTION, key: id, value, expected, expiresAt })
  const warn = (error: unknown): void => log.warning(`cannot update the lock on ${id}: ${describeError(error)}`)

  const deadline = performance.now() + patienceMs
  while (!(await put(null))) {
    if (performance.now() > deadline) throw new BrineError('failed', 'another migration is changing this host')
    await pause(POLL_MS)
  }

  const ended = new AbortController()
  async function renew(): Promise<void> {
    // It may have lapsed while the master was down.
    if (!(await put(value))) await put(null)
  }
  async function hold(): Promise<void> {
    for (;;) {
      await pause(RENEW_MS, ended.signal)
      if (ended.signal.aborted) break
      await renew().catch(warn)
    }
    await put(value, 1).catch(warn)
  }
  const holding = hold()
  try {
    return await work()
  } finally {
    ended.abort()
    await holding
  }
}
