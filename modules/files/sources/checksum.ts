import { basename } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import type { FileReader } from '../host/reader.ts'

export interface Checksum {
  readonly algorithm: string
  /** In lower-case hex. */
  readonly digest: string
}

const ALGORITHM_BY_LENGTH = new Map([
  [32, 'md5'],
  [40, 'sha1'],
  [56, 'sha224'],
  [64, 'sha256'],
  [96, 'sha384'],
  [128, 'sha512'],
])

export const HASH_ALGORITHMS = [...ALGORITHM_BY_LENGTH.values()]

/** Reads `sha256=HEX`, or bare hex, whose length tells the algorithm. */
export function parseChecksum(written: string): Checksum {
  const [, named, hex = ''] = /^\s*(?:(\w+)\s*[=:]\s*)?([0-9a-f]+)\s*$/i.exec(written) ?? []
  const checksum = fromHex(hex)
  if (checksum === undefined)
    throw new BrineError(
      'invalid',
      `Source hash format is invalid: give a hash (${HASH_ALGORITHMS.join(', ')}), TYPE=HASH, or the path or URL of a file of hashes`,
    )
  if (named !== undefined && named.toLowerCase() !== checksum.algorithm)
    throw new BrineError(
      'invalid',
      `Invalid length (${hex.length}) for hash type '${named}': it fits ${checksum.algorithm}`,
    )
  return checksum
}

/** Finds the hash for the first of `names` that a file of hashes lists; failing that, its first hash. */
export function findChecksum(listing: string, names: readonly string[]): Checksum | undefined {
  const entries = bareLines(listing).flatMap((line) => {
    const words = line.match(/(?<![a-z0-9])[a-f0-9]{32,128}(?![a-z0-9])/gi) ?? []
    const checksum = words.map(fromHex).find((each) => each !== undefined)
    return checksum === undefined ? [] : [{ line: line.trim(), checksum }]
  })
  for (const name of names.filter((each) => each !== '')) {
    const entry =
      entries.find(({ line }) => mentions(line, name)) ?? entries.find(({ line }) => mentions(line, basename(name)))
    if (entry !== undefined) return entry.checksum
  }
  return entries[0]?.checksum
}

/** GNU's `HASH  NAME` and `HASH *NAME`, BSD's `SHA256 (NAME) = HASH`, or `NAME HASH`. */
function mentions(line: string, name: string): boolean {
  if (line.endsWith(name)) return /[\s*/\\]/.test(line.charAt(line.length - name.length - 1))
  return line.includes(`(${name})`) || (line.startsWith(name) && /\s/.test(line.charAt(name.length)))
}

function fromHex(hex: string): Checksum | undefined {
  const algorithm = ALGORITHM_BY_LENGTH.get(hex.length)
  return algorithm === undefined ? undefined : { algorithm, digest: hex.toLowerCase() }
}

export async function verify(read: FileReader, path: string, expected: Checksum, label: string): Promise<void> {
  const actual = await read.hash(path, expected.algorithm)
  if (actual === expected.digest) return
  throw new BrineError(
    'failed',
    `Specified ${expected.algorithm} checksum for ${label} (${expected.digest}) does not match actual checksum (${actual})`,
  )
}
