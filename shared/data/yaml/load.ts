import { LRUCache } from 'lru-cache'
import { DocumentError, parseLocated } from '../../base/errors/document-error.ts'
import { normalizeText } from '../../base/text/lines.ts'
import { Dict } from '../values/dict.ts'
import { Tuple, type Value } from '../values/value.ts'
import { type EntryOffsets, Parser } from './parser.ts'

interface LoadOptions {
  /** Marks every dict `ordered`, as Salt's renderer does for SLS and pillar data. */
  readonly ordered?: boolean
}

const CACHED_CHARACTERS = 4_000_000

const parsed = new LRUCache<string, { value: Value; usedAliases: boolean }>({
  maxSize: CACHED_CHARACTERS,
  sizeCalculation: (_document, text) => text.length + 100,
})

/** Loads one document by Salt's rules. A fault is a `SourceError`, which quotes the line only if `file` is given. */
export function loadYaml(text: string, file?: string, options: LoadOptions = {}): Value {
  const clean = normalizeText(text)
  return parseLocated(clean, file, () => parseYaml(clean, options))
}

/** As `loadYaml`, for a caller that places faults itself: they are `DocumentError`s. */
export function parseYaml(text: string, options: LoadOptions = {}): Value {
  let document = parsed.get(text)
  if (document === undefined) {
    document = parse(printable(normalizeText(text)))
    parsed.set(text, document)
  }
  return copy(document.value, options.ordered ?? false, document.usedAliases ? new Map() : undefined)
}

/** Gives a way to find the offset of the entry at some keys and indexes, or of the last one on the way that exists. */
export function indexEntries(text: string): (keys: readonly Value[]) => number {
  const offsets: EntryOffsets = new Map()
  const root = new Parser(normalizeText(text), offsets).document()
  return (keys) => {
    let node: Value | undefined = root
    let offset = 0
    for (const key of keys) {
      const found = offsets.get(node ?? null)?.get(key)
      if (typeof found !== 'number') break
      offset = found
      node = node instanceof Dict ? node.get(key) : Array.isArray(node) ? node[Number(key)] : undefined
    }
    return offset
  }
}

function parse(text: string): { value: Value; usedAliases: boolean } {
  const parser = new Parser(text)
  try {
    return { value: parser.document(), usedAliases: parser.usedAliases }
  } catch (error) {
    throw (error instanceof DocumentError && noBreakSpaceNear(text, error.offset)) || error
  }
}

/** Text pasted from a web page has these. They look like spaces, and often trip the parser only on the next line. */
function noBreakSpaceNear(text: string, offset: number): DocumentError | undefined {
  const start = text.lastIndexOf('\n', text.lastIndexOf('\n', offset) - 1) + 1
  const end = `${text}\n`.indexOf('\n', offset)
  const at = text.slice(start, end).search(/(?<=^ *(?:-|(?:- )?[\w.]+:)?)\xa0/m)
  return at < 0 ? undefined : new DocumentError('a no-break space (U+00A0) stands where YAML needs a space', start + at)
}

function printable(text: string): string {
  const at = text.search(/[^\t\n -~\x85\xa0-\ufffd]/)
  if (at >= 0) throw new DocumentError('control characters are not allowed in YAML', at)
  return text
}

/** An alias stays the same object as its anchor, which shows when either is changed or dumped. */
function copy(value: Value, ordered: boolean, copies: Map<Value, Value> | undefined): Value {
  if (typeof value !== 'object' || value === null) return value
  let result = copies?.get(value)
  if (result !== undefined) return result
  if (value instanceof Dict) {
    const dict = new Dict()
    dict.ordered = ordered
    value.forEach((item, key) => {
      dict.set(key, copy(item, ordered, copies))
    })
    result = dict
  } else if (Array.isArray(value)) {
    result = value.map((item) => copy(item, ordered, copies))
  } else {
    result = value instanceof Tuple ? new Tuple(value.items.map((item) => copy(item, ordered, copies))) : value
  }
  copies?.set(value, result)
  return result
}
