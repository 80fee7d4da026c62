import { Packr } from 'msgpackr'

const packr = new Packr({ useRecords: false, structuredClone: false })

/** Messages are plain MessagePack maps. Users' data inside them is opaque bytes from `encodeValue`. */
export function pack(message: unknown): Buffer {
  return packr.pack(message)
}

/** Byte fields of the result are views of `frame`. */
export function unpack(frame: Uint8Array): unknown {
  return packr.unpack(frame)
}
