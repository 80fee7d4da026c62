import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { run } from '../functions/control/module.ts'
import { listedCalls } from '../functions/control/module-calls.ts'
import { ownArguments } from '../run/arguments.ts'

const SLOT_CALL = /^__slot__:salt:(\w+\.\w+)\(/

export interface ChunkCall {
  readonly name: string
  /** Where in the chunk it is written. */
  readonly keys: readonly Value[]
}

/** The execution functions that a low chunk names: in its conditions and slots, as `module.run`, or to be scheduled. */
export function callsOf(low: Dict): ChunkCall[] {
  return [...conditionCalls(low), ...slotCalls(low), ...ownCalls(low)]
}

function conditionCalls(low: Dict): ChunkCall[] {
  return ['onlyif', 'unless'].flatMap((kind) =>
    asItems(low.get(kind) ?? []).flatMap((condition, index) => {
      const fun = condition instanceof Dict ? condition.get('fun') : undefined
      return fun === undefined ? [] : { name: str(fun), keys: [kind, index] }
    }),
  )
}

function slotCalls(low: Dict): ChunkCall[] {
  return [...low].flatMap(([key, value]) => {
    const name = typeof value === 'string' ? SLOT_CALL.exec(value)?.[1] : undefined
    return name === undefined ? [] : { name, keys: [key] }
  })
}

function ownCalls(low: Dict): ChunkCall[] {
  const named = (key: string) => (low.has(key) ? [{ name: str(low.get(key) ?? null), keys: [key] }] : [])
  if (low.get('state') === 'schedule') return named('function')
  if (low.get('state') !== 'module') return []
  const given = ownArguments(run, low)
  given.delete('name')
  const listed = listedCalls(given)
  return listed === undefined ? named('name') : Array.from(listed, ([key, name]) => ({ name, keys: [key] }))
}
