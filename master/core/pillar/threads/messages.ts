import type { TaskKind } from '../render-queue.ts'

export interface TaskMessage {
  readonly job: number
  readonly kind: TaskKind
  readonly input: unknown
}

export type ThreadMessage =
  /** `threadId` is the kernel's. */
  | { readonly type: 'ready'; readonly threadId?: string }
  | { readonly type: 'done'; readonly job: number; readonly output: unknown }
  | { readonly type: 'threw'; readonly job: number; readonly message: string }
  | { readonly type: 'spawned'; readonly job?: number; readonly pid: number }
  | { readonly type: 'exited'; readonly pid: number }
