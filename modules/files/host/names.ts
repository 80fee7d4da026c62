import { isUtf8 } from 'node:buffer'

// A file name is any bytes. As in Python, the high bytes of one that is not UTF-8 are held as lone surrogates.

const ESCAPED_BYTE = /([\udc80-\udcff])/u
const ESCAPE_BASE = 0xdc00

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString()
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPE_BASE + byte)))
}

/** A path as a system call takes it. */
export function onDisk(path: string): string | Buffer {
  if (!ESCAPED_BYTE.test(path)) return path
  const parts = path.split(ESCAPED_BYTE)
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  )
}
