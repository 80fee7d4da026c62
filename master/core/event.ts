import { decodeDict } from '../../shared/data/values/codec.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { fromPayload, realOfPayload, withoutReal } from '../../shared/protocol/payload.ts'
import type { RealEvent } from '../../shared/secrets/events.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'

/** An event as it is shown, with its secrets masked. */
export interface BusEvent {
  /** The same if a store that lost the event is given it again, which its position is not. */
  readonly id: string
  /** Its place in the log. A listener can resume from there. */
  readonly position: number
  readonly tag: string
  /** Milliseconds since 1970. */
  readonly firedAt: number
  /** How many reactions led to it. */
  readonly depth: number
  /** An encoded dict. */
  readonly data: Uint8Array
  /** A job's result, which the master passes on unopened. */
  readonly payload?: Uint8Array
  /** Only if something was masked or left out, and only for a listener that acts on events. */
  readonly real?: RealEvent & { readonly payload?: Uint8Array }
}

/** What is left of an event for a listener that may not have its secrets. */
export function maskedEvent(event: BusEvent): BusEvent {
  const payload = event.payload && withoutReal(event.payload)
  if (event.real === undefined && payload === event.payload) return event
  const { real: _real, ...shown } = event
  return { ...shown, payload }
}

export function realTagOf({ tag, real }: BusEvent): string {
  return real?.tag ?? tag
}

export function sizeOf({ data, payload, real }: BusEvent): number {
  return data.length + (payload?.length ?? 0) + (real?.data.length ?? 0) + (real?.payload?.length ?? 0)
}

/** An event's data as Salt has it, masked, and with its position as `_id`. For whoever listens; the master itself does not call this. */
export function dataOf({ data, payload, firedAt, position }: BusEvent): Dict {
  const fields = decodeDict(data)
  if (payload !== undefined) fields.set('return', fromPayload(payload))
  return stamped(fields, firedAt).set('_id', position)
}

/** The same with its real values, for acting on. `secrets` learns which of them must not be shown. */
export function realDataOf({ data, payload, firedAt, real }: BusEvent, secrets?: Secrets): Dict {
  const fields = decodeDict(real?.data ?? data)
  secrets?.add(real?.secrets ?? [])
  const result = real?.payload ?? payload
  if (result !== undefined) {
    const opened = realOfPayload(result)
    secrets?.add(opened.secrets)
    fields.set('return', opened.value)
  }
  return stamped(fields, firedAt)
}

function stamped(fields: Dict, firedAt: number): Dict {
  return fields.set('_stamp', `${new Date(firedAt).toISOString().slice(0, -1)}000`)
}
