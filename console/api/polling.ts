import { useEffect, useState } from 'preact/hooks'
import { useCell } from './cell.ts'
import { type ApiError, asApiError, awaySince, get, signedOut } from './client.ts'

export interface Loaded<T> {
  /** The latest answer. It outlasts a failure that may pass, so that a view does not blank when the master restarts. */
  readonly data?: T
  readonly error?: ApiError
}

export interface Polled<T> extends Loaded<T> {
  /** False for an answer that is only remembered, and while the master is away. No action or verdict may rest on that. */
  readonly isCurrent: boolean
  refresh(): void
}

type Load<T> = (path: string, signal: AbortSignal, previous: T | undefined) => Promise<T>

/** While the master is away, so that no view goes on saying so for long once it is back. */
const RETRY_MS = 2000
const MAX_REST_MS = 15_000
const TYPING_PAUSE_MS = 200
const REMEMBERED = 20
/** The latest answers by path, so that going back to a view draws it at once. */
const answers = new Map<string, unknown>()

export function forgetAnswers(): void {
  answers.clear()
}

signedOut.listen(forgetAnswers)

function remember(path: string, answer: unknown): void {
  answers.delete(path)
  answers.set(path, answer)
  for (const old of [...answers.keys()].slice(0, -REMEMBERED)) answers.delete(old)
}

/** Asks for `path` now, and again `everyMs` after each answer. It rests while the tab is hidden, or with no path. */
export function usePolled<T>(path: string | undefined, everyMs: number, load: Load<T> = get): Polled<T> {
  const [latest, setLatest] = useState<Loaded<T> & { readonly path?: string }>({})
  const [round, setRound] = useState(0)
  const known = path === undefined ? undefined : (answers.get(path) as T | undefined)

  useEffect(() => {
    if (path === undefined) return undefined
    const over = new AbortController()
    void poll(path, everyMs, load, known, over.signal, (loaded) => setLatest({ ...loaded, path }))
    return () => over.abort()
  }, [path, everyMs, load, round])

  const isAway = useCell(awaySince) !== undefined
  const refresh = () => setRound((count) => count + 1)

  const { data, error }: Loaded<T> = latest.path === path ? latest : { data: known }
  return { data, error, refresh, isCurrent: latest.path === path && data !== undefined && !error && !isAway }
}

/** Follows `value` once it has stopped changing, so that a request is not made for each key that is pressed. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [value])
  return settled
}

async function poll<T>(
  path: string,
  everyMs: number,
  load: Load<T>,
  known: T | undefined,
  signal: AbortSignal,
  show: (loaded: Loaded<T>) => void,
): Promise<void> {
  let data = known
  while (!signal.aborted) {
    const askedAt = performance.now()
    const { answer, error } = await load(path, signal, data).then(
      (answer) => ({ answer, error: undefined }),
      (cause) => ({ answer: undefined, error: asApiError(cause) }),
    )
    if (signal.aborted) return
    // An answer that says the same keeps its identity, so that nothing is drawn again.
    if (!error?.isMasterAway && answer !== data && JSON.stringify(answer) !== JSON.stringify(data)) data = answer
    remember(path, data)
    show({ data, error })
    // A master that is slow to answer is asked less often.
    await rest(
      Math.max(
        error?.isMasterAway ? Math.min(everyMs, RETRY_MS) : everyMs,
        Math.min(MAX_REST_MS, 3 * (performance.now() - askedAt)),
      ),
      signal,
    )
  }
}

/** Waits for `ms`, and then until the tab can be seen. Coming back to the tab ends the wait at once. */
export function rest(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      if (document.hidden && !signal.aborted) return
      clearTimeout(timer)
      document.removeEventListener('visibilitychange', wake)
      signal.removeEventListener('abort', wake)
      resolve()
    }
    const timer = setTimeout(wake, ms)
    document.addEventListener('visibilitychange', wake)
    signal.addEventListener('abort', wake)
  })
}
