import { randomUUID } from 'node:crypto'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { maskEventAgain, type RealEvent } from '../../../shared/secrets/events.ts'
import type { Secrets } from '../../../shared/secrets/secrets.ts'
import type { BusEvent } from '../event.ts'

export interface NewEvent {
  readonly tag: string
  readonly data: Plain
  /** Where the sender has masked `tag` or `data`. */
  readonly real?: RealEvent
  readonly depth?: number
  /** For an event that may be fired again, through any master: a repeat of one in the log fires nothing. */
  readonly id?: string
}

type Body = Omit<BusEvent, 'position' | 'firedAt'>

/** The body of an entry of the log. `secrets` masks what the sender has not. */
export function packEvent({ tag, data, real, depth = 0, id = randomUUID() }: NewEvent, secrets: Secrets): Uint8Array {
  const masked = maskEventAgain({ tag, data: encodeValue(fromPlain(data)), real }, secrets)
  return pack({ id, depth, ...masked } satisfies Body)
}

export function unpackEvent({
  body,
  ...place
}: Pick<BusEvent, 'position' | 'firedAt'> & { body: Uint8Array }): BusEvent {
  return { ...(unpack(body) as Body), ...place }
}
