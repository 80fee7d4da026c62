import { decodeLine, field } from '../../modules/extensions/bridge/wire.ts'
import { dict, listOf, readAs, text } from '../../shared/data/params/types.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'

/** The name of the unit that stands for all that the top file gives a minion. */
export const WHOLE_TOP_FILE = '(top file)'

export type Attempt = { readonly value: Value } | { readonly error: string }

/** One SLS, compiled alone. */
export interface Unit {
  readonly name: string
  readonly low: Attempt
  /** The states and functions of its low state that Brine cannot find. Salt's side gives none. */
  readonly unresolved: readonly string[]
  /** Its templated files, less those that an earlier unit had, each with the `file.managed` chunk that writes it. */
  readonly files: readonly { readonly chunk: Dict; readonly text: Attempt }[]
}

export interface MinionAnswers {
  readonly id: string
  readonly grains: Dict
  readonly pillar: Attempt
  readonly units: readonly Unit[]
}

/** What one side made of a tree. Salt goes first, and Brine then answers for the same units and files. */
export interface Answers {
  readonly version: string
  readonly minions: readonly MinionAnswers[]
  /** The names that `migrate.check` reports as not built in. Salt's side gives none. */
  readonly lacks: readonly string[]
}

export function parseAnswers(line: string): Answers {
  const answers = readAs(dict, decodeLine(line), 'the answers')
  const each = <T>(parent: Dict, name: string, parse: (item: Dict) => T): T[] =>
    field(parent, name, listOf(dict)).map(parse)
  return {
    version: field(answers, 'version', text),
    lacks: readAs(listOf(text), answers.get('lacks') ?? [], 'lacks'),
    minions: each(answers, 'minions', (minion) => ({
      id: field(minion, 'id', text),
      grains: field(minion, 'grains', dict),
      pillar: attempt(minion, 'pillar'),
      units: each(minion, 'units', (unit) => ({
        name: field(unit, 'name', text),
        low: attempt(unit, 'low'),
        unresolved: readAs(listOf(text), unit.get('unresolved') ?? [], 'unresolved'),
        files: each(unit, 'files', (file) => ({ chunk: field(file, 'chunk', dict), text: attempt(file, 'text') })),
      })),
    })),
  }
}

function attempt(parent: Dict, name: string): Attempt {
  const found = field(parent, name, dict)
  return found.has('error') ? { error: field(found, 'error', text) } : { value: found.get('value') ?? null }
}
