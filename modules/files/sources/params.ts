import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text, type ValueType } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { orNothing } from '../../api/argument-types.ts'

export interface Candidate {
  readonly url: string
  /** Takes the place of `source_hash`. */
  readonly hash?: string | undefined
}

/** One source, or a list of which the first that exists is used. An item may be `{URL: HASH}`. */
export const sourceList: ValueType<Candidate[]> = {
  label: 'a URL or path, or a list of such',
  read(value) {
    const candidates = (sequenceItems(value) ?? (value === '' || value === false ? [] : [value])).map(readCandidate)
    return candidates.every((each) => each !== undefined) ? candidates : undefined
  },
}

function readCandidate(value: Value): Candidate | undefined {
  if (typeof value === 'string') return { url: value }
  if (!(value instanceof Dict) || value.size !== 1) return undefined
  const [url] = value.keys()
  const [hash = null] = value.values()
  return typeof url === 'string' ? { url, hash: text.read(hash) } : undefined
}

export const SOURCE_PARAMS = {
  source_hash: optional(
    orNothing(text, ''),
    'The hash of the source, as `HASH` or `TYPE=HASH`, or the path or URL of a file of hashes.',
  ),
  source_hash_name: optional(text, 'The name to look for in a file of hashes.'),
  skip_verify: defaulted(flag, false, 'Takes a web source without a hash. It is downloaded only once.'),
  keep_source: defaulted(flag, true, 'Keeps what was fetched in the cache.'),
  use_etag: defaulted(flag, false, 'Takes a web source without a hash, and downloads it again when its ETag changes.'),
  verify_ssl: defaulted(flag, true, "Checks the web server's certificate."),
}

export type SourceOptions = Partial<Args<typeof SOURCE_PARAMS>>
