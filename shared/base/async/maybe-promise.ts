/** A result that is usually at hand. Hot paths return this so that the common case costs no trip through the event loop. */
export type MaybePromise<T> = T | Promise<T>

export function andThen<T, R>(value: MaybePromise<T>, next: (value: T) => MaybePromise<R>): MaybePromise<R> {
  return value instanceof Promise ? value.then(next) : next(value)
}
