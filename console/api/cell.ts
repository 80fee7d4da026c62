import { useLayoutEffect, useState } from 'preact/hooks'

/** A value that lives outside any component, and that components can follow. */
export class Cell<T> {
  readonly #listeners = new Set<(value: T) => void>()
  #value: T

  constructor(value: T) {
    this.#value = value
  }

  get value(): T {
    return this.#value
  }

  set(value: T): void {
    this.#value = value
    for (const listener of this.#listeners) listener(value)
  }

  /** Gives the function that stops listening. */
  listen(listener: (value: T) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.value)
  useLayoutEffect(() => {
    setSeen(cell.value)
    return cell.listen(setSeen)
  }, [cell])
  return cell.value
}
