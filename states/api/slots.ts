import { defineBackend } from '../../modules/api/backend.ts'
import type { Catalog } from '../../modules/api/catalog.ts'
import type { Context } from '../../modules/api/context.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { traverse } from '../../shared/data/traverse.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'

const PREFIX = '__slot__:'
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`
const CALL_START = /^__slot__:salt:\s*([\w.]+)\s*\(/
const TOKEN = new RegExp(`${QUOTED}|[^"']`, 'sy')
const AFTER_CALL = /^\s*(?:\.([^~]*))?(?:~(.*))?$/s

/** Salt looks for slots in an argument, in its items, and in the dicts of a list. */
export function hasSlot(value: Value, depth = 0): boolean {
  if (typeof value === 'string') return value.startsWith(PREFIX)
  if (value instanceof Dict) return depth < 2 && value.values().some((item) => hasSlot(item, 2))
  return depth === 0 && Array.isArray(value) && value.some((item) => hasSlot(item, 1))
}

/** A copy with each `__slot__:salt:function(arguments).key ~ suffix` replaced by what that call gives now. */
async function fillSlots(value: Value, context: Context): Promise<Value> {
  if (!hasSlot(value)) return value
  if (typeof value === 'string') return evaluate(value, context)
  if (value instanceof Dict) return fillEach(value, context)
  const filled: Value[] = []
  for (const item of Array.isArray(value) ? value : []) filled.push(await fillSlots(item, context))
  return filled
}

export async function fillEach(values: Dict, context: Context): Promise<Dict> {
  const filled = values.copy()
  for (const [key, item] of values) if (hasSlot(item)) filled.set(key, await fillSlots(item, context))
  return filled
}

/** What the slots of each state gave in its turn, by its low data as written. */
const filledInTurn = defineBackend(() => {
  const byState = new WeakMap<Dict, Dict>()
  return { read: byState, write: byState }
})

/** For a state's own turn: a copy of its low data, with the slots among its `own` arguments filled. */
export async function fillArguments(low: Dict, own: Dict, context: Context): Promise<Dict> {
  if (!own.values().some((value) => hasSlot(value))) return low.copy()
  const filled = low.copy().update(await fillEach(own, context))
  context.use(filledInTurn).write.set(low, filled)
  return filled
}

/** For a look at another state, which must not make anything happen that would not happen without it. */
export async function filledArgument(low: Dict, key: string, context: Context): Promise<Value> {
  const filled = context.use(filledInTurn).read.get(low)
  if (filled !== undefined) return filled.get(key) ?? null
  return fillSlots(low.get(key) ?? null, context.derive({ functions: withoutWriting(context.environment.functions) }))
}

/** The whole catalog is guarded, since a function that renders a template can call any other. */
function withoutWriting(functions: Catalog<ExecutionFunction>): Catalog<ExecutionFunction> {
  function guarded(definition: ExecutionFunction): ExecutionFunction {
    if (definition.effect !== 'writes') return definition
    return {
      ...definition,
      run() {
        throw new BrineError('denied', `${definition.name} may change the host, so it runs only in that state's turn`)
      },
    }
  }
  return functions.map(guarded)
}

async function evaluate(slot: string, context: Context): Promise<Value> {
  const [opening, name] = CALL_START.exec(slot) ?? []
  if (opening === undefined || name === undefined) throw malformed()
  const { positional, named, end } = parseArguments(slot, opening.length)
  const [matched, path, suffix] = AFTER_CALL.exec(slot.slice(end)) ?? []
  if (matched === undefined) throw malformed()
  const returned = await context.call(name, positional, named)
  const value = path === undefined ? returned : (traverse(returned, path.trim(), '.') ?? null)
  if (suffix === undefined) return value
  if (typeof value !== 'string')
    throw new BrineError('invalid', `a slot can append only to text, and ${name} gave none`)
  return value + suffix.trim().replace(/^(["'])(.*)\1$/s, '$2')
}

/** Every argument is text, as in Salt. */
function parseArguments(slot: string, start: number): { positional: string[]; named: Dict; end: number } {
  const positional: string[] = []
  const named = new Dict()
  let key: string | undefined
  let word = ''
  let depth = 0
  TOKEN.lastIndex = start
  for (let token = TOKEN.exec(slot)?.[0]; token !== undefined; token = TOKEN.exec(slot)?.[0]) {
    if (depth === 0 && (token === ',' || token === ')')) {
      if (key !== undefined) named.set(key, unquote(word))
      else if (word.trim() !== '') positional.push(unquote(word))
      if (token === ')') return { positional, named, end: TOKEN.lastIndex }
      key = undefined
      word = ''
    } else if (depth === 0 && token === '=' && key === undefined && /^\s*\w+\s*$/.test(word)) {
      key = word.trim()
      word = ''
    } else {
      depth += Number('([{'.includes(token)) - Number(')]}'.includes(token))
      word += token
    }
  }
  throw malformed()
}

function unquote(word: string): string {
  return word.trim().replace(new RegExp(QUOTED, 'gs'), (quoted) => {
    const inner = quoted.slice(1, -1)
    return quoted.startsWith('"') ? inner.replace(/\\(["\\])/g, '$1') : inner
  })
}

function malformed(): BrineError {
  return new BrineError('invalid', 'a slot must be written `__slot__:salt:module.function(arguments)`')
}
