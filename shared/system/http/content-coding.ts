import { pipeline, Readable, type Transform } from 'node:stream'
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from 'node:zlib'

/** The low half of the first byte of zlib's wrapper, which some servers leave off `deflate`. */
const ZLIB_METHOD = 8

const DECODERS = new Map<string, (firstByte: number) => Transform>([
  ['gzip', () => createGunzip()],
  ['x-gzip', () => createGunzip()],
  ['br', () => createBrotliDecompress()],
  ['deflate', (firstByte) => ((firstByte & 0xf) === ZLIB_METHOD ? createInflate() : createInflateRaw())],
])
const UNSUPPORTED = ['zstd', 'compress', 'x-compress']

/** How a body was compressed, outermost first. Servers also put words such as `utf-8` there, which mean nothing. */
export function codingsOf(headers: ReadonlyMap<string, string>): string[] {
  const named =
    headers
      .get('content-encoding')
      ?.toLowerCase()
      .split(/\s*,\s*/) ?? []
  return named.filter((coding) => DECODERS.has(coding) || UNSUPPORTED.includes(coding)).reverse()
}

/** An error in the body or in its compression ends the stream that this gives. */
export async function decoded(body: Readable, codings: readonly string[]): Promise<Readable> {
  let stream = body
  for (const coding of codings) {
    const decoder = DECODERS.get(coding)
    if (decoder === undefined) throw new Error(`the response is compressed with ${coding}, which Brine cannot decode`)
    const chunks = stream[Symbol.asyncIterator]()
    const first = await chunks.next()
    if (first.done) return Readable.from([])
    const all = async function* () {
      yield first.value
      yield* chunks
    }
    stream = pipeline(all, decoder(first.value[0]), () => {})
  }
  return stream
}
