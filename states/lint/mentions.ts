// Reads what a file names from its text alone. Rendering stops at the first fault, and never sees the branches that
// only other minions take.
import { shebangOf } from '../../shared/templates/render/pipeline.ts'
import { isSaltState } from '../run/salt-states.ts'

export interface Mention {
  readonly kind:
    | 'state'
    | 'function'
    | 'beacon'
    | 'renderer'
    | 'runner'
    | 'wheel'
    /** Such as `local.state.apply`, in a reactor's file. */
    | 'reaction'
    | 'argument'
    | 'source'
    | 'include'
  readonly name: string
  /** The state in whose declaration it stands. */
  readonly within?: string
  readonly line: number
}

/** A line of YAML, with those that are indented below it. */
interface Entry {
  readonly line: number
  readonly isItem: boolean
  readonly key: string
  /** Undefined where the line has no colon. */
  readonly value?: string
  readonly children: Entry[]
}

const JINJA_COMMENT = /\{#.*?(?:#\}|$)/gs
const PYTHON_COMMENT = /""".*?(?:"""|$)|'''.*?(?:'''|$)|(?<=^|\n)[ \t]*#[^\n]*/gs
/** Data that a template builds for itself, and then any other statement. */
const JINJA_STATEMENT = /\{%[-+\s]*(?:load_\w+ |set \w+\s*-?%\}).*?(?:end(?:load|set)\s*-?%\}|$)|\{%.*?(?:%\}|$)/gs
const JINJA_EXPRESSION = /\{\{.*?(?:\}\}|$)/gs
const TEMPLATE_CALL = /(?<![\w.])salt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\(/g
const PYTHON_CALL = /\b__(salt|states)__\[\s*['"](\w+\.\w+)['"]\s*\]/g
const RUNNER_CALL = /saltutil\.runner(?:['"]\s*\])?\(\s*['"](\w+\.\w+)['"]/g
/** A file that asks whether a function is there can do without it. */
const GUARD = /['"](\w+\.\w+)['"]\s+(?:not\s+)?in\s+_*(?:salt|states)/g
const DOTTED = /^[a-z_]\w*\.[a-z_]\w*$/
const REACTION = /^(?:local|cmd|caller|runner|wheel)\.\w+\.\w+$/
const MAX_DEPTH = 8

/** The argument by which each of these states names something, which for `name` may also be its ID. */
const NAMING_STATES = new Map<string, readonly [argument: string, kind: Mention['kind']]>([
  ['module.run', ['name', 'function']],
  ['module.wait', ['name', 'function']],
  ['schedule.present', ['function', 'function']],
  ['salt.function', ['name', 'function']],
  ['salt.runner', ['name', 'runner']],
  ['salt.wheel', ['name', 'wheel']],
])

/** For an SLS, a template or a Python module, which `path` and its first line tell apart. */
export function mentionsIn(path: string, source: string): Mention[] {
  const text = source.replace(/^\ufeff/, '')
  const pipeline = path.endsWith('.sls') ? shebangOf(text)?.slice(2).split('|') : undefined
  const renderers = (pipeline ?? []).map((part) => part.trim().split(/\s/, 1).join())
  const named = renderers.map((name): Mention => ({ kind: 'renderer', name, line: 1 }))
  if (/^_\w+\/.*\.py$/.test(path) || renderers.some((name) => name.startsWith('py')))
    return [...named, ...callsIn(blankOut(text, PYTHON_COMMENT), PYTHON_CALL)]
  const template = blankOut(text, JINJA_COMMENT)
  const calls = callsIn(template, TEMPLATE_CALL)
  if (!/\.(sls|jinja)$/.test(path)) return calls
  const yaml = blankOut(template, JINJA_STATEMENT).replace(JINJA_EXPRESSION, (code) => code.replace(/./g, '?'))
  return [...named, ...calls, ...outline(yaml).flatMap(inDeclaration)]
}

function blankOut(text: string, pattern: RegExp): string {
  return text.replace(pattern, (match) => match.replace(/./g, ' '))
}

function callsIn(text: string, pattern: RegExp): Mention[] {
  const guarded = new Set(Array.from(text.matchAll(GUARD), ([, name]) => name))
  return text.split('\n').flatMap((code, index) => {
    const line = index + 1
    const calls = Array.from(code.matchAll(pattern), ([, first = '', name = first]): Mention => {
      return { kind: first === 'states' ? 'state' : 'function', name, line }
    })
    const runners = Array.from(code.matchAll(RUNNER_CALL), ([, name = '']): Mention => ({ kind: 'runner', name, line }))
    return [...calls.filter(({ name }) => !guarded.has(name)), ...runners]
  })
}

/** The entries at the top level. With its Jinja gone the text need not be YAML, so only indentation is read. */
function outline(text: string): Entry[] {
  const top: Entry[] = []
  const open: { indent: number; entry: Entry }[] = []
  let scalarIndent = Number.POSITIVE_INFINITY
  for (const [index, whole] of text.split('\n').entries()) {
    const code = whole.replace(/(?:^|\s)#.*/s, '').trim()
    const isItem = code.startsWith('- ')
    // The items of a list may stand level with its key.
    const indent = whole.search(/\S/) + (isItem ? 1 : 0)
    if (code === '' || indent > scalarIndent) continue
    const entry = entryOf(isItem ? code.slice(2) : code, index + 1, isItem, 0)
    scalarIndent = /^[|>]/.test(entry.value ?? '') ? indent : Number.POSITIVE_INFINITY
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop()
    if (open.length > MAX_DEPTH) continue
    const siblings = open.at(-1)?.entry.children ?? top
    siblings.push(entry)
    open.push({ indent, entry })
  }
  return top
}

function entryOf(code: string, line: number, isItem: boolean, depth: number): Entry {
  const colon = code.search(/:(?:\s|$)/)
  if (colon === -1) return { line, isItem, key: unquoted(code), children: [] }
  const value = code.slice(colon + 1).trim()
  const parts = /^[[{]/.test(value) && depth < MAX_DEPTH ? flowParts(value) : []
  const children = parts.map((part) => entryOf(part.replace(/^\{|\}$/g, ''), line, value.startsWith('['), depth + 1))
  return { line, isItem, key: unquoted(code.slice(0, colon)), value: unquoted(value), children }
}

/** Splits `[a, [b, c]]` or `{a: b, c: d}` at its own commas. */
function flowParts(flow: string): string[] {
  const parts: string[] = []
  let [depth, start] = [0, 1]
  for (const { 0: mark, index } of flow.matchAll(/[[\]{},]/g)) {
    if ('[{'.includes(mark)) depth++
    else if (depth === 1) {
      parts.push(flow.slice(start, index).trim())
      start = index + 1
    }
    if (']}'.includes(mark)) depth--
  }
  return parts.filter(Boolean)
}

function unquoted(text: string): string {
  return text.trim().replace(/^(['"])(.*)\1$/, '$2')
}

function inDeclaration(declaration: Entry): Mention[] {
  const { key, value = '', children } = declaration
  if (key === 'include')
    return children.flatMap((each): Mention[] =>
      /^[\w.-]+$/.test(each.key) ? [{ kind: 'include', name: each.key, line: each.line }] : [],
    )
  if (key === 'extend') return children.flatMap(inDeclaration)
  if (isSaltState(value)) return inState(value, { ...declaration, children: [] }, key)
  return children.flatMap((block): Mention[] => {
    if (block.isItem) return []
    if (REACTION.test(block.key)) return [{ kind: 'reaction', name: block.key, line: block.line }]
    // Data has dotted keys too, such as host names, but seldom with a list of pairs under them.
    const hasArguments = block.children.some((each) => each.isItem && each.value !== undefined)
    if (isSaltState(block.key) || (DOTTED.test(block.key) && hasArguments)) return inState(block.key, block, key)
    const fun = block.children.find((each) => each.value === undefined && isSaltState(`${block.key}.${each.key}`))
    return fun === undefined ? [] : inState(`${block.key}.${fun.key}`, block, key)
  })
}

function inState(state: string, { line, children }: Entry, id: string): Mention[] {
  const mentions: Mention[] = [{ kind: 'state', name: state, line }]
  const argument = (name: string) => children.find(({ key }) => key === name)
  const add = (kind: Mention['kind'], name: string | undefined, at: number, shape: RegExp): void => {
    if (name !== undefined && shape.test(name)) mentions.push({ kind, name, within: state, line: at })
  }

  const listed = state.startsWith('module.') ? children.filter(({ key }) => DOTTED.test(key)) : []
  for (const call of listed) add('function', call.key, call.line, DOTTED)
  const [naming, kind] = NAMING_STATES.get(state) ?? []
  if (naming !== undefined && kind !== undefined && listed.length === 0)
    add(kind, argument(naming)?.value ?? (naming === 'name' ? id : undefined), argument(naming)?.line ?? line, DOTTED)
  if (state === 'beacon.present')
    add('beacon', (argument('beacon_module') ?? argument('name'))?.value ?? id, line, /^\w+$/)

  for (const each of children.filter(({ value }) => value !== undefined)) {
    mentions.push({ kind: 'argument', name: each.key, within: state, line: each.line })
    if (each.key === 'template' && /^(file|cmd)\./.test(state)) add('renderer', each.value, each.line, /^[a-z]+$/)
    if (/^(source|source_hash|key_url)$/.test(each.key) && /^(file|cmd|archive|pkgrepo)\./.test(state))
      for (const url of [each, ...each.children])
        add('source', url === each ? url.value : url.key, url.line, /^\w+:\/\//)
    if (each.key === 'onlyif' || each.key === 'unless')
      for (const call of each.children.filter(({ key }) => key === 'fun'))
        add('function', call.value, call.line, DOTTED)
  }
  return mentions
}
