import type { ErrorCode } from '../../shared/base/errors/brine-error.ts'
import type { Body, JobOrder, RequestType } from '../../shared/protocol/messages.ts'

/** A run that the minion began by itself. */
export interface OwnRun {
  readonly schedule?: string
  /** False keeps it out of the journal and the master's history. */
  readonly reported: boolean
  readonly returners?: { readonly names: readonly string[]; readonly settings: Uint8Array }
}

/** A beacon that Salt's Python runs. */
export interface SaltBeaconOrder {
  readonly name: string
  readonly module: string
  /** Its own settings, as the list that Salt's beacons take. */
  readonly config: Uint8Array
  readonly intervalMs: number
}

export interface BeaconEvent {
  readonly kind: 'beaconEvent'
  readonly suffix: string
  readonly data: Uint8Array
}

/** What a process is started for. Values are encoded, because the channel between processes keeps no classes. */
export type StartMessage =
  | {
      readonly kind: 'job'
      readonly opts: Uint8Array
      readonly settings?: Uint8Array
      readonly grains: Uint8Array
      readonly job: JobOrder
      readonly own?: OwnRun
    }
  | {
      readonly kind: 'beacon'
      readonly opts: Uint8Array
      readonly settings?: Uint8Array
      readonly grains: Uint8Array
      readonly beacon: SaltBeaconOrder
    }
  | { readonly kind: 'collectGrains'; readonly opts: Uint8Array }
  | { readonly kind: 'listReadOnly' }

/** What the process that keeps the engines is started with. */
export interface EnginesStart {
  readonly kind: 'engines'
  readonly opts: Uint8Array
  readonly settings?: Uint8Array
  readonly grains: Uint8Array
}

export type FromDaemon =
  | StartMessage
  | EnginesStart
  | { readonly kind: 'watched' }
  | { readonly kind: 'answer'; readonly id: number; readonly body: unknown }
  | { readonly kind: 'refusal'; readonly id: number; readonly code: ErrorCode; readonly message: string }

/** What a job found out that the daemon keeps: the grains, pillar's background entries, or the read-only functions. */
export interface CacheUpdate {
  readonly kind: 'grains' | 'pillar' | 'readOnly'
  /** An encoded dict. */
  readonly data: Uint8Array
}

export type ToDaemon =
  | {
      readonly kind: 'request'
      readonly id: number
      readonly type: RequestType
      readonly body: Body<RequestType>
      readonly persist?: boolean
    }
  | CacheUpdate
  | BeaconEvent
