import type { Value } from '../values/value.ts'
import { LINE_BREAK, styleOf } from './quoting.ts'
import { type CollectionNode, represent, type ScalarNode, type YamlNode } from './represent.ts'
import { Writer } from './writer.ts'

/** PyYAML's options, with the defaults that Salt gives them. */
export interface DumpOptions {
  /** `default_flow_style`: true for brackets, false for blocks, null (the default) for brackets around scalars only. */
  readonly flowStyle?: boolean | null
  /** From 2 to 9. */
  readonly indent?: number
  /** Negative for no wrapping. */
  readonly width?: number
  readonly allowUnicode?: boolean
  /** An `ordered` dict is never sorted. */
  readonly sortKeys?: boolean
  readonly explicitStart?: boolean
  readonly explicitEnd?: boolean
}

const LONGEST_SIMPLE_KEY = 128

/** The same bytes as Salt's `safe_dump`, so that a file which Salt wrote is not seen as changed. */
export function dumpYaml(value: Value, options: DumpOptions = {}): string {
  return new Emitter(options).document(represent(value, options.sortKeys ?? true))
}

type Role = 'item' | 'entry' | 'simple key'

class Emitter {
  readonly #out: Writer
  readonly #indent: number
  readonly #written = new Set<CollectionNode>()
  #inFlow = false

  constructor(private readonly options: DumpOptions) {
    const { indent = 2, width = 80 } = options
    this.#indent = indent >= 2 && indent <= 9 ? indent : 2
    this.#out = new Writer(width < 0 ? Number.POSITIVE_INFINITY : width > this.#indent * 2 ? width : 80)
  }

  document(root: YamlNode): string {
    if (this.options.explicitStart) this.#out.word('---')
    this.#node(root, 'item')
    this.#out.newLine()
    return this.#out.text + (this.options.explicitEnd ? '...\n' : '')
  }

  #node(node: YamlNode, role: Role): void {
    const outer = this.#out.margin
    if (node.kind === 'list' || node.kind === 'mapping') {
      this.#collection(node, role)
    } else {
      this.#out.margin = Math.max(outer, 0) + this.#indent
      this.#scalar(node, role !== 'simple key')
    }
    this.#out.margin = outer
  }

  #scalar({ kind, text }: ScalarNode, wrap: boolean): void {
    const { allowUnicode = true } = this.options
    if (kind === 'binary') {
      this.#out.word('!!binary')
      if (this.#inFlow || text === '') this.#out.doubleQuoted(text, wrap, allowUnicode)
      else this.#out.literalBlock(text)
      return
    }
    const style = kind === 'literal' ? 'plain' : styleOf(text, this.#inFlow, allowUnicode)
    if (style === 'plain') this.#out.plain(text, wrap)
    else if (style === 'single') this.#out.singleQuoted(text, wrap)
    else this.#out.doubleQuoted(text, wrap, allowUnicode)
  }

  #collection(node: CollectionNode, role: Role): void {
    const out = this.#out
    if (node.anchor !== undefined) {
      const repeated = this.#written.has(node)
      out.word(`${repeated ? '*' : '&'}${node.anchor}${repeated && role === 'simple key' ? ' ' : ''}`)
      if (repeated) return
      this.#written.add(node)
    }
    if (this.#inFlow || this.#prefersFlow(node)) {
      out.margin = Math.max(out.margin, 0) + this.#indent
      this.#flow(node)
      return
    }
    // A list stands level with the key that it belongs to.
    const level = node.kind === 'list' && role === 'entry' && !out.onlyIndented
    out.margin = out.margin < 0 ? 0 : out.margin + (level ? 0 : this.#indent)
    if (node.kind === 'mapping') {
      for (const [key, value] of node.entries) this.#blockEntry(key, value)
      return
    }
    for (const item of node.items) {
      out.bullet('-')
      this.#node(item, 'item')
    }
  }

  #prefersFlow(node: CollectionNode): boolean {
    const children = childrenOf(node)
    if (children.length === 0) return true
    return this.options.flowStyle ?? children.every(({ kind }) => kind === 'text' || kind === 'literal')
  }

  #blockEntry(key: YamlNode, value: YamlNode): void {
    if (this.#isSimpleKey(key)) {
      this.#out.newLine()
      this.#node(key, 'simple key')
      this.#out.attach(':')
    } else {
      this.#out.bullet('?')
      this.#node(key, 'entry')
      this.#out.bullet(':')
    }
    this.#node(value, 'entry')
  }

  #flow(node: CollectionNode): void {
    const wasInFlow = this.#inFlow
    this.#inFlow = true
    this.#out.openBracket(node.kind === 'list' ? '[' : '{')
    for (const [index, child] of (node.kind === 'list' ? node.items : node.entries).entries()) {
      if (index > 0) this.#out.attach(',')
      this.#out.wrapIfFull()
      if (Array.isArray(child)) this.#flowEntry(...child)
      else this.#node(child, 'item')
    }
    this.#out.attach(node.kind === 'list' ? ']' : '}')
    this.#inFlow = wasInFlow
  }

  #flowEntry(key: YamlNode, value: YamlNode): void {
    if (this.#isSimpleKey(key)) {
      this.#node(key, 'simple key')
      this.#out.attach(':')
    } else {
      this.#out.word('?')
      this.#node(key, 'entry')
      this.#out.wrapIfFull()
      this.#out.word(':')
    }
    this.#node(value, 'entry')
  }

  #isSimpleKey(key: YamlNode): boolean {
    if (key.kind === 'list' || key.kind === 'mapping') return this.#written.has(key) || childrenOf(key).length === 0
    return !LINE_BREAK.test(key.text) && Buffer.byteLength(key.text) <= LONGEST_SIMPLE_KEY
  }
}

function childrenOf(node: CollectionNode): YamlNode[] {
  return node.kind === 'list' ? node.items : node.entries.flat()
}
