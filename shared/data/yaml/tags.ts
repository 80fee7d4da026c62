import { DocumentError } from '../../base/errors/document-error.ts'
import { Dict } from '../values/dict.ts'
import { Tuple, type Value } from '../values/value.ts'
import { readBoolean, readFloat, readInteger, resolvePlainScalar } from './scalar.ts'
import type { Token } from './tokens.ts'

const fromText = (read: (text: string) => Value | undefined) => (node: Value) =>
  typeof node === 'string' ? read(node) : undefined

function readPairs(node: Value): Value | undefined {
  if (!Array.isArray(node)) return undefined
  const pairs = node.flatMap((item) => (item instanceof Dict && item.size === 1 ? [...item] : []))
  return pairs.length === node.length ? pairs.map((pair) => new Tuple(pair)) : undefined
}

const asText = fromText((text) => text)

const TAGS = new Map<string, (node: Value) => Value | undefined>([
  ['!', (node) => (typeof node === 'string' ? resolvePlainScalar(node) : node)],
  ['!!str', asText],
  ['!!python/unicode', asText],
  ['!!timestamp', asText],
  ['!!null', fromText(() => null)],
  ['!!bool', fromText(readBoolean)],
  ['!!int', fromText(readInteger)],
  ['!!float', fromText(readFloat)],
  ['!!binary', fromText((text) => new Uint8Array(Buffer.from(text, 'base64')))],
  ['!!seq', (node) => (Array.isArray(node) ? node : undefined)],
  ['!!map', (node) => (node instanceof Dict ? node : undefined)],
  ['!!set', (node) => (node instanceof Dict ? node.keys() : undefined)],
  ['!!omap', (node) => (node instanceof Dict ? node : readPairs(node))],
  ['!!pairs', readPairs],
])

/** Gives a node the type that its tag names. A scalar comes as text. No tag builds anything but plain data. */
export function applyTag(tag: Token, node: Value): Value {
  const construct = TAGS.get(tag.value.replace(/^!<tag:yaml\.org,2002:(.*)>$/, '!!$1'))
  if (construct === undefined)
    throw new DocumentError("unknown tag (a value that starts with '!' must be quoted)", tag.offset, tag.value)
  const value = construct(node)
  if (value === undefined) throw new DocumentError('the value does not fit its tag', tag.offset, tag.value)
  return value
}
