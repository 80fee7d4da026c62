import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'

/** The minion that a pattern is filled in for. Its pillar is asked for only if a pattern names it. */
export interface PatternSubject {
  readonly id: string
  readonly grains: Dict
  pillar(): MaybePromise<Dict>
}

const FIELD = /\{[^{}]*\}/g
const LOOK_UP = /^\{(grains|pillar)((?:\[[^\]]+\])+)\}$/
const MAX_EXPANSIONS = 1000

/**
 * Fills in `{minion}`, `{grains[a][b]}` and `{pillar[a]}`. A list gives one result for each item, and a missing key none.
 * What is filled in is never read as a pattern itself.
 */
export async function expandPattern(pattern: string, subject: PatternSubject): Promise<string[]> {
  let choices: ReadonlyMap<string, string>[] = [new Map()]
  for (const field of new Set(pattern.match(FIELD))) {
    const values = await valuesOf(field, subject)
    if (choices.length * values.length > MAX_EXPANSIONS)
      throw new BrineError('limit', `${pattern} stands for more than ${MAX_EXPANSIONS} names`)
    choices = choices.flatMap((chosen) => values.map((value) => new Map(chosen).set(field, value)))
  }
  return choices.map((chosen) => pattern.replace(FIELD, (field) => chosen.get(field) ?? field))
}

async function valuesOf(field: string, subject: PatternSubject): Promise<string[]> {
  if (field === '{minion}') return [subject.id]
  const [, source, keys] = LOOK_UP.exec(field) ?? []
  if (keys === undefined) throw new BrineError('invalid', `${field} must be {minion}, {grains[name]} or {pillar[name]}`)
  const data = source === 'grains' ? subject.grains : await subject.pillar()
  const found = traverse(data, keys.slice(1, -1).split('][')) ?? null
  const items = (sequenceItems(found) ?? [found]).filter((item) => item !== null && item !== '')
  if (items.some((item) => item instanceof Dict || Array.isArray(item)))
    throw new BrineError('invalid', `${field} must be text, a number, or a list of those`)
  return items.map(str)
}
