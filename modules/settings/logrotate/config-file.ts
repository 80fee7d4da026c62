import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines, joinLines } from '../../../shared/base/text/lines.ts'

/** True for a directive with no argument, a list for the lines of a script, and false for one that is not there. */
export type Setting = boolean | number | string | string[]

export interface Directive {
  readonly name: string
  readonly value: Setting
  /** Its lines, up to but not including `end`. */
  readonly start: number
  readonly end: number
}

interface Stanza {
  readonly logs: readonly string[]
  readonly directives: Directive[]
  readonly start: number
  /** The line of its closing brace. Undefined unless that has a line to itself. */
  close?: number
}

export interface ConfigFile {
  readonly globals: readonly Directive[]
  readonly stanzas: readonly Stanza[]
}

const SCRIPTS = ['firstaction', 'lastaction', 'prerotate', 'postrotate', 'preremove']

export function parseConfig(text: string): ConfigFile {
  const lines = bareLines(text).map((line) => line.trim())
  const globals: Directive[] = []
  const stanzas: Stanza[] = []
  let named: { logs: string[]; start: number } | undefined
  let open: Stanza | undefined
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? ''
    if (line === '' || line.startsWith('#')) continue
    if (open !== undefined && line.startsWith('}')) {
      open.close = at
      open = undefined
    } else if (open === undefined && (/^[/~"'{]/.test(line) || line.endsWith('{'))) {
      const [logs = '', body] = line.split('{')
      named ??= { logs: [], start: at }
      named.logs.push(...Array.from(logs.matchAll(/"([^"]*)"|'([^']*)'|\S+/g), ([all, a, b]) => a ?? b ?? all))
      if (body === undefined) continue
      stanzas.push({ ...named, directives: [] })
      open = body.includes('}') ? undefined : stanzas.at(-1)
      named = undefined
    } else {
      const directive = readDirective(lines, at)
      const siblings = open?.directives ?? globals
      siblings.push(directive)
      at = directive.end - 1
    }
  }
  return { globals, stanzas }
}

function readDirective(lines: readonly string[], start: number): Directive {
  const [, name = '', argument = ''] = /^([^\s=]*)\s*=?\s*(.*)$/s.exec(lines[start] ?? '') ?? []
  if (!SCRIPTS.includes(name)) return { name, value: settingOf(name, argument || true), start, end: start + 1 }
  const last = lines.indexOf('endscript', start)
  if (last === -1) throw new BrineError('invalid', `the ${name} script on line ${start + 1} has no endscript`)
  return { name, value: lines.slice(start + 1, last), start, end: last + 1 }
}

/** A value as it reads once it is in a file. */
export function settingOf(name: string, given: boolean | string | readonly string[]): Setting {
  if (typeof given === 'boolean') return given
  const text = [given].flat().join('\n').trim()
  if (text === '') return false
  if (SCRIPTS.includes(name)) return text.split('\n').map((line) => line.trim())
  if (text.includes('\n')) throw new BrineError('invalid', `the value of '${name}' must be on one line`)
  return /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : text.replace(/\s+/g, ' ')
}

/** Changes only the lines of that directive: at the top level, or in the stanza of `log`. */
export function setDirective(text: string, log: string | undefined, name: string, value: Setting): string {
  const { globals, stanzas } = parseConfig(text)
  const lines = bareLines(text)
  const stanza = stanzas.findLast(({ logs }) => log !== undefined && logs.includes(log))
  if (log !== undefined && stanza === undefined)
    return joinLines([...lines, `${/\s/.test(log) ? `"${log}"` : log} {`, ...linesOf(name, value, '  '), '}'])
  if (stanza !== undefined && stanza.close === undefined)
    throw new BrineError('unsupported', `the stanza of ${log} must have its closing brace on a line of its own`)

  const siblings = stanza?.directives ?? globals
  const existing = siblings.filter((directive) => directive.name === name)
  const neighbour = existing.at(-1) ?? siblings[0]
  const indent = neighbour ? (/^\s*/.exec(lines[neighbour.start] ?? '')?.[0] ?? '') : stanza ? '  ' : ''
  const at = existing.at(-1)?.end ?? stanza?.close ?? endOfDefaults({ globals, stanzas })
  lines.splice(at, 0, ...linesOf(name, value, indent))
  for (const { start, end } of existing.toReversed()) lines.splice(start, end - start)
  return joinLines(lines)
}

/** A default must come after those that it overrides, as `daily` does `weekly`, and before the logs that use it. */
function endOfDefaults({ globals, stanzas }: ConfigFile): number {
  const firstUse = Math.min(
    stanzas[0]?.start ?? Number.POSITIVE_INFINITY,
    globals.find(({ name }) => name === 'include')?.start ?? Number.POSITIVE_INFINITY,
  )
  return globals.findLast(({ end }) => end <= firstUse)?.end ?? 0
}

function linesOf(name: string, value: Setting, indent: string): string[] {
  if (typeof value === 'boolean') return value ? [indent + name] : []
  const lines = Array.isArray(value) ? [name, ...value.map((line) => `  ${line}`), 'endscript'] : [`${name} ${value}`]
  return lines.map((line) => indent + line)
}
