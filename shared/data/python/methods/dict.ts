import { isTruthy } from '../../values/compare.ts'
import { Dict } from '../../values/dict.ts'
import type { Value } from '../../values/value.ts'
import { DictView } from '../dict-view.ts'
import { invalid } from '../errors.ts'
import { entriesOf, listOf, pair } from '../iterate.ts'
import { type Methods, methodsOn, methodTable, mutatorsOn } from './method.ts'

const method = methodsOn<Dict>()
const mutator = mutatorsOn<Dict>()

/** What `dict(...)` and `update(...)` do with their arguments. */
export function updateDict(dict: Dict, sources: readonly Value[], named: Dict): Dict {
  if (sources.length > 1) throw invalid(`dict expected at most 1 argument, got ${sources.length}`)
  for (const source of sources) dict.update(entriesOf(source))
  return dict.update(named)
}

function pop(dict: Dict, key: Value, fallback?: Value): Value {
  const value = dict.take(key)
  if (value !== undefined) return value
  if (fallback === undefined) throw invalid('the dict has no such key')
  return fallback
}

export const DICT_METHODS = methodTable<Dict>({
  clear: mutator([], (self) => self.clear()),
  copy: method([], (self) => self.copy()),
  fromkeys: method(
    ['iterable', 'value?'],
    (_self, keys, value = null) => new Dict(listOf(keys).map((key) => [key, value])),
  ),
  get: method(['key', 'default?'], (self, key, fallback = null) => {
    const value = self.get(key)
    return value === undefined ? fallback : value
  }),
  items: method([], (self) => new DictView(self, 'items')),
  keys: method([], (self) => new DictView(self, 'keys')),
  pop: method(['key', 'default?'], pop),
  popitem: method(['last?'], (self, last = true) => {
    const key = self.keys().at(isTruthy(last) ? -1 : 0)
    if (key === undefined) throw invalid('popitem(): dictionary is empty')
    return pair(key, pop(self, key))
  }),
  setdefault: method(['key', 'default?'], (self, key, fallback = null) => {
    if (!self.has(key)) self.set(key, fallback)
    return self.get(key) ?? null
  }),
  update: mutator(['*sources', '**named'], updateDict),
  values: method([], (self) => new DictView(self, 'values')),
})

export const ORDERED_DICT_METHODS: Methods<Dict> = new Map(DICT_METHODS).set(
  'move_to_end',
  mutator(['key', 'last?'], (self, key, last = true) => {
    const value = pop(self, key)
    const following = isTruthy(last) ? [] : [...self]
    if (following.length > 0) self.clear()
    self.set(key, value).update(following)
  }),
)
