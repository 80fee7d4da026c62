import type { TaskKind } from '../render-queue.ts'

export interface TaskMessage {
  readonly job: number
  readonly kind: TaskKind
  readonly input: unknown
}

export type ThreadNotice =
  /** `threadId` is the kernel's. */
  | { readonly type: 'ready'; readonly threadId?: string }
  | { readonly type: 'spawned'; readonly job?: number; readonly pid: number }
  | { readonly type: 'exited'; readonly pid: number }
