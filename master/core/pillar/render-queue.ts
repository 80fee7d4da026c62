import type { TASKS } from './tasks.ts'

export type TaskKind = keyof typeof TASKS
export type TaskInput<Kind extends TaskKind> = Parameters<(typeof TASKS)[Kind]>[0]
export type TaskOutput<Kind extends TaskKind> = Awaited<ReturnType<(typeof TASKS)[Kind]>>

/** A task and its output are plain data (objects, arrays, scalars and bytes), so that they can go to another machine. */
export interface Task<Kind extends TaskKind = TaskKind> {
  readonly kind: Kind
  readonly input: TaskInput<Kind>
  /**
   * Tasks that wait for programs or the network have a lane of their own, so they never hold up those that compute. Those
   * that such a task is waiting for have a third, or a crowd of the former would leave no room for them.
   */
  readonly lane: 'computing' | 'waiting' | 'nested'
  /** Counted from when a worker starts on it. */
  readonly deadlineMs: number
}

export interface ThreadStats {
  readonly queued: number
  readonly running: number
  readonly workers: number
  /** How long the oldest queued task has waited. */
  readonly waitMs: number
}

/** Renders that a master of a cluster gave to `brine-worker` processes. */
export interface RemoteStats {
  /** Those that would be given one now. */
  readonly workers: number
  readonly running: number
  readonly completed: number
  /** They timed out, or crashed their thread. */
  readonly lost: number
  /** Their worker went silent, was stopping or found that its tree differs, so the master did them. */
  readonly takenBack: number
  /** Their worker had read other files than the master's, or lacked something, so the master did them again. */
  readonly discarded: number
}

export interface QueueStats {
  readonly computing: ThreadStats
  readonly waiting: ThreadStats
  readonly completed: number
  readonly timedOut: number
  readonly crashes: number
  readonly remote?: RemoteStats
}

/** Where a master's heavy work is done. A task may run twice if its worker is lost. */
export interface RenderQueue {
  /** Rejects with a BrineError: `limit` past the deadline or the memory cap, `failed` if the worker is lost. */
  run<Kind extends TaskKind>(task: Task<Kind>): Promise<TaskOutput<Kind>>
  stats(): QueueStats
  /** Rejects what is unfinished, and ends every program that it started. */
  close(): Promise<void>
}
