import type { FileReader, Stats } from '../../../../modules/files/host/reader.ts'
import type { Contents } from '../../../../modules/files/host/replace-file.ts'
import type { Source } from '../../../../modules/files/sources/sources.ts'
import { describeDifference, MAX_DIFF_BYTES } from '../../../../modules/files/text/diff.ts'

/** What a file is to hold: bytes at hand, or a source of any size, which is never read whole. */
export type Body = Uint8Array | Source

export async function holdsBody(read: FileReader, path: string, stats: Stats, body: Body): Promise<boolean> {
  if (body instanceof Uint8Array) return stats.size === body.length && read.slice(path, 0, body.length).equals(body)
  if (body.size !== undefined && body.size !== stats.size) return false
  const { algorithm, digest } = await body.checksum()
  return (await read.hash(path, algorithm)) === digest
}

export async function diffWithBody(read: FileReader, path: string, body: Body): Promise<string> {
  // One byte past the limit is enough to tell that a file is too large to show.
  const start = (file: string): Buffer => read.slice(file, 0, Math.min(read.stat(file)?.size ?? 0, MAX_DIFF_BYTES + 1))
  return describeDifference(start(path), body instanceof Uint8Array ? body : start(await body.path()))
}

export async function contentsOf(body: Body): Promise<Contents> {
  return body instanceof Uint8Array ? body : { copyOf: await body.path() }
}
