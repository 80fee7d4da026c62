/** Long enough for every master to have heard of an event, and offered its chore. */
export const EVENT_MEMORY_MS = 600_000

export interface LineLimits {
  /** How many tasks run at a time, in the whole cluster. They start in order. */
  readonly width: number
  /** How many may wait. */
  readonly capacity: number
  /** For how long a key counts as taken, where several masters offer it. If left out, until its task has ended. */
  readonly rememberMs?: number
}

/**
 * In a cluster it may be called again for a task whose master died or froze, so it must be safe to repeat. `signal`
 * aborts when the task has passed to another master, or this one stops. An error is logged, and ends the task.
 */
export type ChoreHandler<T> = (task: T, signal: AbortSignal) => Promise<void>

export interface Line<T> {
  /** A task is plain data, and `bytes` about its size. True also if its key is taken; false if there is no room. */
  add(key: string, task: T, bytes?: number): Promise<boolean>
}

/** Work that is done once, by whichever master is free. Every master opens the same lines, and may offer the same tasks. */
export interface Chores {
  /** False for a master that is not part of a cluster, whose tasks end with it. */
  readonly areShared: boolean
  /** `name` holds no colon. */
  line<T>(name: string, limits: LineLimits, handler: ChoreHandler<T>): Line<T>
  close(): Promise<void>
}
