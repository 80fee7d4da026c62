import { unlessRefused } from '../../base/errors/brine-error.ts'
import { base64Lines } from '../../base/text/encodings.ts'
import { compare } from '../values/compare.ts'
import { Dict } from '../values/dict.ts'
import { repr } from '../values/repr.ts'
import { isFloat, PyObject, Tuple, type Value } from '../values/value.ts'
import { deeper } from '../values/walk.ts'

/** `literal` is a number, boolean or null, which is written bare; `text` is quoted if it could be misread. */
export interface ScalarNode {
  readonly kind: 'literal' | 'text' | 'binary'
  readonly text: string
}

export type CollectionNode = { anchor?: string } & (
  | { readonly kind: 'list'; readonly items: YamlNode[] }
  | { readonly kind: 'mapping'; readonly entries: [YamlNode, YamlNode][] }
)

export type YamlNode = ScalarNode | CollectionNode

/** The nodes to write for a value. A list or dict that occurs twice is one node, with an anchor. */
export function represent(root: Value, sortKeys: boolean): YamlNode {
  const seen = new Map<Value, CollectionNode>()
  let anchors = 0

  function nodeOf(value: Value, depth: number): YamlNode {
    if (typeof value === 'string') return { kind: 'text', text: value }
    if (value instanceof Uint8Array) return { kind: 'binary', text: base64Lines(value) }
    if (value instanceof PyObject) return nodeOf(value.toData(), deeper(depth))
    if (!(value instanceof Dict || value instanceof Tuple || Array.isArray(value)))
      return { kind: 'literal', text: literalText(value) }
    const known = seen.get(value)
    if (known === undefined) return collectionOf(value, deeper(depth))
    known.anchor ??= `id${String(++anchors).padStart(3, '0')}`
    return known
  }

  function collectionOf(value: Dict | Tuple | Value[], depth: number): CollectionNode {
    if (value instanceof Dict) {
      const node: CollectionNode = { kind: 'mapping', entries: [] }
      seen.set(value, node)
      for (const [key, item] of sortKeys && !value.ordered ? sortedEntries(value) : value)
        node.entries.push([nodeOf(key, depth), nodeOf(item, depth)])
      return node
    }
    const node: CollectionNode = { kind: 'list', items: [] }
    if (Array.isArray(value) || value.items.length > 0) seen.set(value, node)
    for (const item of Array.isArray(value) ? value : value.items) node.items.push(nodeOf(item, depth))
    return node
  }

  return nodeOf(root, 0)
}

const NOT_FINITE: Readonly<Record<string, string>> = { nan: '.nan', inf: '.inf', '-inf': '-.inf' }

export function literalText(value: Value): string {
  if (!isFloat(value)) return String(value)
  const text = repr(value)
  // YAML 1.1 reads an exponent only after a decimal point.
  return NOT_FINITE[text] ?? (text.includes('.') ? text : text.replace('e', '.0e'))
}

/** Keys that cannot be compared stay in their order. */
function sortedEntries(dict: Dict): [Value, Value][] {
  return unlessRefused(() => [...dict].sort(([a], [b]) => compare(a, b))) ?? [...dict]
}
