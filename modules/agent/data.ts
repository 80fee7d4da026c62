import { join } from 'node:path'
import { ifGiven, required } from '../../shared/data/params/params.ts'
import { anything, dict } from '../../shared/data/params/types.ts'
import { equals } from '../../shared/data/values/compare.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { sequenceItems } from '../../shared/data/values/value.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { editSavedDict, readSavedDict } from './saved-dict.ts'

const key = required(anything, 'The key.')
const value = required(anything, 'Its value.')

const pathIn = ({ agent }: Context) => join(agent.dataDirectory, 'datastore-v1')
const read = (context: Context) => readSavedDict(pathIn(context))
const edit = <T>(context: Context, change: (store: Dict) => T) => editSavedDict(pathIn(context), change)

function listing(name: string, summary: string, pick: (store: Dict) => Plain) {
  return defineFunction({
    name: `data.${name}`,
    summary,
    effect: 'reads',
    params: {},
    run: (_args, context) => pick(read(context)),
  })
}

export const load = listing('load', "Give all of the minion's own data store.", (store) => store)
export const items = listing('items', 'Another name for `data.load`.', (store) => store)
export const keys = listing('keys', "List the data store's keys.", (store) => [...store.keys()])
export const values = listing('values', "List the data store's values.", (store) => [...store.values()])

export const get = defineFunction({
  name: 'data.get',
  summary: 'Give a value from the data store, or for a list of keys, a list of values.',
  effect: 'reads',
  params: { key, default: ifGiven('For a missing key. Without it, a list leaves such a key out.') },
  examples: ['data.get last_deploy'],
  run({ key, default: fallback = null }, context) {
    const store = read(context)
    const several = sequenceItems(key)?.filter((each) => fallback !== null || store.has(each))
    const found = (several ?? [key]).map((each) => (store.has(each) ? (store.get(each) ?? null) : fallback))
    return several === undefined ? found[0] : found
  },
})

export const hasKey = defineFunction({
  name: 'data.has_key',
  summary: 'Tell whether the data store has a key.',
  effect: 'reads',
  params: { key },
  run: (args, context) => read(context).has(args.key),
})

export const update = defineFunction({
  name: 'data.update',
  summary: 'Set a key of the data store, which outlasts a restart.',
  effect: 'writes',
  params: { key, value },
  examples: ['data.update last_deploy 42'],
  run: (args, context) => edit(context, (store) => store.set(args.key, args.value)).then(() => true),
})

export const cas = defineFunction({
  name: 'data.cas',
  summary: 'Set a key only if it has a certain value, in one step, and tell whether it had.',
  effect: 'writes',
  params: { key, value, old_value: required(anything, 'The value that it must have.') },
  run: (args, context) =>
    edit(context, (store) => {
      const current = store.get(args.key)
      const matches = current !== undefined && equals(current, args.old_value)
      if (matches) store.set(args.key, args.value)
      return matches
    }),
})

export const pop = defineFunction({
  name: 'data.pop',
  summary: 'Remove a key of the data store, and give its value.',
  effect: 'writes',
  params: { key, default: ifGiven('For a missing key.') },
  run: (args, context) =>
    edit(context, (store) => {
      const found = store.has(args.key) ? store.get(args.key) : args.default
      store.delete(args.key)
      return found ?? null
    }),
})

export const dump = defineFunction({
  name: 'data.dump',
  summary: 'Replace all of the data store.',
  effect: 'writes',
  params: { new_data: required(dict, 'Its new contents.') },
  run: ({ new_data }, context) =>
    edit(context, (store) => {
      store.clear()
      store.update(new_data)
      return true
    }),
})

export const clear = defineFunction({
  name: 'data.clear',
  summary: 'Empty the data store.',
  effect: 'writes',
  params: {},
  run: (_args, context) => edit(context, (store) => store.clear()).then(() => true),
})
