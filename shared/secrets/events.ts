import { decodeDict, encodeValue } from '../data/values/codec.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Secret } from './forms.ts'
import type { Secrets } from './secrets.ts'

/** An event before it was masked, and what was masked in it. */
export interface RealEvent {
  readonly tag: string
  /** An encoded dict. */
  readonly data: Uint8Array
  readonly secrets: readonly Secret[]
}

/** `tag` and `data` are for showing. There is no `real` if they hide nothing. */
export interface SentEvent {
  readonly tag: string
  readonly data: Uint8Array
  readonly real?: RealEvent
}

/** Masks an event for those who watch the bus, and keeps the real one beside it for those who act on it. */
export function maskEvent(tag: string, data: Dict, secrets: Secrets): SentEvent {
  const { value, hidden } = secrets.separate(Dict.of({ tag, data }), 'by key')
  if (hidden.length === 0) return { tag, data: encodeValue(data) }
  const [shownTag = '', shownData = null] = value.values()
  return { tag: str(shownTag), data: encodeValue(shownData), real: { tag, data: encodeValue(data), secrets: hidden } }
}

/** For the master, since a sender may have masked only some of an event's secrets, or none. */
export function maskEventAgain({ tag, data, real }: SentEvent, secrets: Secrets): SentEvent {
  const again = maskEvent(tag, decodeDict(data), secrets)
  if (real === undefined) return again
  return { ...again, real: { ...real, secrets: [...real.secrets, ...(again.real?.secrets ?? [])] } }
}
