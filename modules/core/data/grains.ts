import { defaulted, ifGiven, required, rest } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, text } from '../../../shared/data/params/types.ts'
import { equals, includes } from '../../../shared/data/values/compare.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { type Assignment, assign, saveGrains } from './grain-edits.ts'
import { DEFAULT, DELIMITER, FILTER_PARAMS, filterBy, lookUp, orDefault } from './lookup.ts'

const KEY = required(text, 'The grain, with `:` between the levels of a nested one.')
const SANITIZE = defaulted(flag, false, "Hides the host's names and the end of its serial number.")
const DESTRUCTIVE = defaulted(flag, false, 'A value of None removes the grain.')
const FORCE = defaulted(flag, false, 'Allows a dict or list to be replaced, or to replace another value.')
const REFRESH_PILLAR = defaulted(flag, true, 'Has no effect: the next job always gets pillar for the new grains.')

const STAND_INS = {
  id: 'MINION.DOMAINNAME',
  fqdn: 'MINION.DOMAINNAME',
  domain: 'DOMAINNAME',
  host: 'MINION',
  localhost: 'MINION',
  nodename: 'MINION',
}

function sanitized(grains: Dict): Dict {
  for (const [name, standIn] of Object.entries(STAND_INS)) if (grains.has(name)) grains.set(name, standIn)
  const serial = grains.get('serialnumber')
  if (typeof serial !== 'string') return grains
  return grains.set('serialnumber', serial.slice(0, serial.length * 0.75).padEnd(serial.length, 'X'))
}

export const get = defineFunction({
  name: 'grains.get',
  summary: 'Gives one grain.',
  examples: ["brine '*' grains.get ip4_interfaces:eth0"],
  effect: 'pure',
  params: {
    key: required(anything, KEY.doc),
    default: DEFAULT,
    delimiter: DELIMITER,
    ordered: defaulted(flag, true, 'Has no effect: dicts always keep their order.'),
  },
  run: (args, { grains }) => orDefault(lookUp(grains, args.key, args.delimiter), args.default),
})

export const fetch = defineFunction({
  ...get,
  name: 'grains.fetch',
  summary: 'The same as `grains.get`.',
  examples: [],
})

export const hasValue = defineFunction({
  name: 'grains.has_value',
  summary: 'Tells whether a grain exists.',
  effect: 'pure',
  params: { key: KEY },
  run: ({ key }, { grains }) => lookUp(grains, key) !== undefined,
})

export const isEqual = defineFunction({
  name: 'grains.equals',
  summary: 'Tells whether a grain and a value are the same when written as text.',
  effect: 'pure',
  params: { key: KEY, value: required(anything, 'What to compare with.') },
  run: ({ key, value }, { grains }) => str(orDefault(lookUp(grains, key), '')) === str(value),
})

export const items = defineFunction({
  name: 'grains.items',
  summary: 'Gives all grains.',
  effect: 'pure',
  params: { sanitize: SANITIZE },
  run: ({ sanitize }, { grains }) => (sanitize ? sanitized(grains.copy()) : grains.copy()),
})

export const item = defineFunction({
  name: 'grains.item',
  summary: 'Gives some grains, by name.',
  examples: ["brine '*' grains.item os osrelease"],
  effect: 'pure',
  params: { keys: rest('The grains.'), default: DEFAULT, delimiter: DELIMITER, sanitize: SANITIZE },
  run(args, { grains }) {
    const found = new Dict(args.keys.map((key) => [key, orDefault(lookUp(grains, key, args.delimiter), args.default)]))
    return args.sanitize ? sanitized(found) : found
  },
})

export const ls = defineFunction({
  name: 'grains.ls',
  summary: 'Lists the names of all grains.',
  effect: 'pure',
  params: {},
  run: (_args, { grains }) => grains.keys().map(str).sort(),
})

export const filterByGrain = defineFunction({
  name: 'grains.filter_by',
  summary: 'Picks the entry of a table whose key matches a grain.',
  examples: ["{% set apache = salt['grains.filter_by']({'Debian': 'apache2', 'RedHat': 'httpd'}) %}"],
  effect: 'pure',
  params: {
    lookup_dict: required(dict, 'The table. Its keys may be globs.'),
    grain: defaulted(text, 'os_family', 'The grain to match. If it is a list, its items are tried in order.'),
    ...FILTER_PARAMS,
  },
  run: (args, { grains }) => filterBy(args.lookup_dict, lookUp(grains, args.grain), args),
})

export const setvals = defineFunction({
  name: 'grains.setvals',
  summary: "Sets top-level grains in the minion's `grains` file.",
  effect: 'writes',
  params: { grains: required(dict, 'Names and values.'), destructive: DESTRUCTIVE, refresh_pillar: REFRESH_PILLAR },
  run: ({ grains, destructive }, context) => saveGrains(context, grains, destructive),
})

export const setval = defineFunction({
  name: 'grains.setval',
  summary: "Sets one top-level grain in the minion's `grains` file.",
  examples: ['brine web1 grains.setval role web'],
  effect: 'writes',
  params: {
    key: required(text, 'The name of the grain.'),
    val: required(anything, 'Its value.'),
    destructive: DESTRUCTIVE,
    refresh_pillar: REFRESH_PILLAR,
  },
  run: ({ key, val, destructive }, context) => saveGrains(context, new Dict([[key, val]]), destructive),
})

async function setNested(context: Context, assignment: Assignment): Promise<Plain> {
  const { path, value, destructive } = assignment
  const existing = lookUp(context.grains, [...path])
  const settled =
    value === null && destructive ? existing === undefined : existing !== undefined && equals(existing, value)
  if (settled) return { comment: existing === undefined ? '' : 'Grain is already set', changes: {}, result: true }
  const edit = assign(context.grains, assignment)
  if (edit instanceof Dict) return { comment: '', changes: await saveGrains(context, edit, destructive), result: true }
  context.fail()
  return { comment: edit.refusal, changes: {}, result: false }
}

export const set = defineFunction({
  name: 'grains.set',
  summary: 'Sets a grain at any depth.',
  examples: ['brine web1 grains.set app:port 8080'],
  effect: 'writes',
  params: { key: KEY, val: ifGiven('The value.'), force: FORCE, destructive: DESTRUCTIVE, delimiter: DELIMITER },
  run: (args, context) =>
    setNested(context, { ...args, path: args.key.split(args.delimiter), value: orDefault(args.val, '') }),
})

export const delval = defineFunction({
  name: 'grains.delval',
  summary: 'Sets a grain to None.',
  effect: 'writes',
  params: { key: KEY, destructive: DESTRUCTIVE, force: FORCE },
  run: (args, context) => setNested(context, { ...args, path: args.key.split(':'), value: null }),
})

export const delkey = defineFunction({
  name: 'grains.delkey',
  summary: "Removes a grain from the minion's `grains` file.",
  effect: 'writes',
  params: { key: KEY, force: FORCE },
  run: ({ key, force }, context) => setNested(context, { path: key.split(':'), value: null, destructive: true, force }),
})

function saveList(context: Context, path: string[], value: Value[]): Promise<Dict> | string {
  const edit = assign(context.grains, { path, value, force: true })
  return edit instanceof Dict ? saveGrains(context, edit) : edit.refusal
}

export const append = defineFunction({
  name: 'grains.append',
  summary: 'Adds to a grain that is a list, and makes the list if need be.',
  effect: 'writes',
  params: {
    key: KEY,
    val: required(anything, 'An item, or a list of them.'),
    convert: defaulted(flag, false, 'Makes a list of a grain that is not one.'),
    delimiter: DELIMITER,
  },
  run({ key, val, convert, delimiter }, context) {
    const existing = orDefault(lookUp(context.grains, key, delimiter), [])
    if (!Array.isArray(existing) && !convert) return `The key ${key} is not a valid list`
    const list = existing === null ? [] : [existing].flat()
    if (includes(list, val)) return `The val ${str(val)} was already in the list ${key}`
    return saveList(context, key.split(delimiter), list.concat(val))
  },
})

export const remove = defineFunction({
  name: 'grains.remove',
  summary: 'Takes an item out of a grain that is a list.',
  effect: 'writes',
  params: { key: KEY, val: required(anything, 'The item.'), delimiter: DELIMITER },
  run({ key, val, delimiter }, context) {
    const list = orDefault(lookUp(context.grains, key, delimiter), [])
    if (!Array.isArray(list)) return `The key ${key} is not a valid list`
    const index = list.findIndex((each) => equals(each, val))
    if (index < 0) return `The val ${str(val)} was not in the list ${key}`
    return saveList(context, key.split(delimiter), list.toSpliced(index, 1))
  },
})
