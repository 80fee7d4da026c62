/**
 * Shares runs of `work` between callers, one run at a time. Each caller gets a run that began after its call, so what
 * it sees is never older than its request.
 */
export function coalesce<T>(work: () => Promise<T>): () => Promise<T> {
  let latest: Promise<unknown> = Promise.resolve()
  let waiting: Promise<T> | undefined
  const begin = (): Promise<T> => {
    waiting = undefined
    return work()
  }
  return () => {
    waiting ??= latest.then(begin, begin)
    latest = waiting
    return waiting
  }
}
