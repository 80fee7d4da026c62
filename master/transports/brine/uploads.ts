import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Body } from '../../../shared/protocol/messages.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import { Busy } from './dispatcher.ts'

interface Upload {
  readonly minion: string
  readonly buffer: Buffer
  received: number
  touchedAt: number
}

const MAX_HELD_BYTES = 256 * 2 ** 20
const MAX_PER_MINION = 2
const ABANDONED_AFTER_MS = 120_000

/** Puts together the reports that come in several pieces. Room for all of one is set aside at its first piece, so each can finish. */
export class Uploads {
  readonly #uploads = new Map<string, Upload>()

  constructor(ring: KeyRing) {
    ring.events.on('revoked', (id) => this.#forget(id))
  }

  /** Gives the whole payload, or else how much of it is here, which is where the minion must go on from. */
  add(minion: string, { jid, origin, payload, offset, size }: Body<'report'>): Uint8Array | number {
    if (offset + payload.length > size)
      throw new BrineError('invalid', 'malformed report request: the piece lies outside the report')
    if (payload.length === size) return payload
    const key = `${origin} ${jid} ${size} ${minion}`
    const upload = this.#uploads.get(key) ?? this.#begin(key, minion, size)
    upload.touchedAt = performance.now()
    if (offset === upload.received) {
      upload.buffer.set(payload, offset)
      upload.received += payload.length
    }
    if (upload.received < size) return upload.received
    this.#uploads.delete(key)
    return upload.buffer
  }

  #forget(minion: string): void {
    for (const [key, upload] of this.#uploads) if (upload.minion === minion) this.#uploads.delete(key)
  }

  sweep(): void {
    for (const [key, { touchedAt }] of this.#uploads)
      if (performance.now() - touchedAt > ABANDONED_AFTER_MS) this.#uploads.delete(key)
  }

  #begin(key: string, minion: string, size: number): Upload {
    const others = [...this.#uploads.values()]
    const held = others.reduce((total, { buffer }) => total + buffer.length, 0)
    if (held + size > MAX_HELD_BYTES || others.filter((other) => other.minion === minion).length >= MAX_PER_MINION)
      throw new Busy(1000)
    const upload = { minion, buffer: Buffer.alloc(size), received: 0, touchedAt: 0 }
    this.#uploads.set(key, upload)
    return upload
  }
}
