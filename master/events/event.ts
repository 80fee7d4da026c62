import { fromPayload } from '../../shared/protocol/payload.ts'
import { decodeDict } from '../../shared/values/codec.ts'
import type { Dict } from '../../shared/values/dict.ts'

export interface BusEvent {
  /** The same on every master of a cluster. */
  readonly id: string
  readonly tag: string
  /** Milliseconds since 1970. */
  readonly firedAt: number
  /** How many reactions led to it. */
  readonly depth: number
  /** An encoded dict. */
  readonly data: Uint8Array
  /** A job's result, which the master passes on unopened. */
  readonly payload?: Uint8Array
}

/** An event's data as Salt has it. For whoever listens; the master itself does not call this. */
export function dataOf({ data, payload, firedAt }: BusEvent): Dict {
  const fields = decodeDict(data)
  if (payload !== undefined) fields.set('return', fromPayload(payload))
  return fields.set('_stamp', `${new Date(firedAt).toISOString().slice(0, -1)}000`)
}
