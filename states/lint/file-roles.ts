import { posix } from 'node:path'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { isSaltState } from '../run/salt-states.ts'
import type { Mention } from './mentions.ts'

const DOTTED_FUNCTION = /^[a-z_]\w*\.[a-z_]\w*$/i
const SLS_KEYWORDS = ['include', 'extend', 'exclude']
/** Only a reactor's file has these variables. */
const EVENT_VARIABLE = /\{[{%][^}]{0,200}?(?<![\w.'"])(?:data(?:\[|\.get\()|tag\b)/

/** What a file that ends in `.sls` is for. */
export type FileRole = 'states' | 'orchestration' | 'reactor' | 'pillar'

interface SlsText {
  readonly path: string
  readonly text: string
  readonly mentions: readonly Mention[]
}

/**
 * Tells from the text, since none of the other kinds would render as a minion's states. `tops` are the paths of all the
 * files named top.sls in the same environment.
 */
export function roleOf({ path, text, mentions }: SlsText, tops: ReadonlySet<string>): FileRole {
  if (mentions.some(({ kind }) => kind === 'reaction')) return 'reactor'
  const states = mentions.filter(({ kind, name }) => kind === 'state' && isSaltState(name))
  if (states.some(({ name }) => name.startsWith('salt.'))) return 'orchestration'
  if (states.length > 0) return 'states'
  for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder)) {
    const name = posix.basename(folder)
    if (/^_?pillars?$/.test(name) || tops.has(`${folder}/top.sls`)) return 'pillar'
    if (/^_?reactors?$/.test(name) && EVENT_VARIABLE.test(text)) return 'reactor'
  }
  return 'states'
}

export function topsAmong(paths: readonly string[]): Set<string> {
  return new Set(paths.filter((path) => posix.basename(path) === 'top.sls'))
}

/** Whether a file that ends in `.sls` has nothing like a state in it, as with the sample pillar that formulas carry. */
export function isData(rendered: Value): boolean {
  if (!(rendered instanceof Dict) || rendered.size === 0) return false
  return !SLS_KEYWORDS.some((keyword) => rendered.has(keyword)) && !rendered.values().some(looksLikeState)
}

function looksLikeState(body: Value): boolean {
  if (typeof body === 'string') return DOTTED_FUNCTION.test(body)
  if (!(body instanceof Dict)) return false
  return [...body].some(([key, items]) => {
    if (isSaltState(str(key))) return true
    if (!Array.isArray(items)) return false
    return (
      DOTTED_FUNCTION.test(str(key)) ||
      items.some((item) => typeof item === 'string' && isSaltState(`${str(key)}.${item}`))
    )
  })
}
