import type { ErrorCode } from '../../shared/errors/brine-error.ts'
import type { Body, JobOrder, RequestType } from '../../shared/protocol/messages.ts'

/** What a process is started for. Values are encoded, because the channel between processes keeps no classes. */
export type Task =
  | {
      readonly kind: 'job'
      readonly opts: Uint8Array
      readonly settings?: Uint8Array
      readonly grains: Uint8Array
      readonly job: JobOrder
    }
  | { readonly kind: 'collectGrains'; readonly opts: Uint8Array }

export type FromDaemon =
  | Task
  | { readonly kind: 'watched' }
  | { readonly kind: 'answer'; readonly id: number; readonly body: unknown }
  | { readonly kind: 'refusal'; readonly id: number; readonly code: ErrorCode; readonly message: string }

export type ToDaemon =
  | {
      readonly kind: 'request'
      readonly id: number
      readonly type: RequestType
      readonly body: Body<RequestType>
      readonly persist?: boolean
    }
  | { readonly kind: 'grains'; readonly grains: Uint8Array }
