import { BrineError } from '../../../base/errors/brine-error.ts'
import { equals, isTruthy } from '../../values/compare.ts'
import type { Value } from '../../values/value.ts'
import { invalid } from '../errors.ts'
import { expectInt, optionalInt } from '../expect.ts'
import { listOf } from '../iterate.ts'
import { checkItemCount } from '../size-limits.ts'
import { methodsOn, methodTable, mutatorsOn } from './method.ts'
import { sortByKeys } from './operators.ts'

const reader = methodsOn<readonly Value[]>()
const method = methodsOn<Value[]>()
const mutator = mutatorsOn<Value[]>()

const readers = {
  count: reader(['value'], (self, value) => self.filter((item) => equals(item, value)).length),
  index: reader(['value', 'start?', 'stop?'], (self, value, start, stop) => {
    const from = self.slice(0, optionalInt(start) ?? 0).length
    const index = self.slice(from, optionalInt(stop)).findIndex((item) => equals(item, value))
    if (index < 0) throw invalid('index(x): x is not in the sequence')
    return from + index
  }),
}

export const TUPLE_METHODS = methodTable<readonly Value[]>(readers)

export const LIST_METHODS = methodTable<Value[]>({
  ...readers,
  append: mutator(['object'], (self, item) => checkItemCount(self.push(item))),
  clear: mutator([], (self) => self.splice(0)),
  copy: method([], (self) => [...self]),
  extend: mutator(['iterable'], (self, iterable) => {
    const items = listOf(iterable)
    checkItemCount(self.length + items.length)
    for (const item of items) self.push(item)
  }),
  insert: mutator(['index', 'object'], (self, index, item) => self.splice(expectInt(index), 0, item)),
  pop: method(['index?'], (self, index = -1) => {
    const item = self.at(expectInt(index))
    if (item === undefined) throw invalid(self.length === 0 ? 'pop from empty list' : 'pop index out of range')
    self.splice(expectInt(index), 1)
    return item
  }),
  remove: mutator(['value'], (self, value) => {
    const index = self.findIndex((item) => equals(item, value))
    if (index < 0) throw invalid('list.remove(x): x not in list')
    self.splice(index, 1)
  }),
  reverse: mutator([], (self) => self.reverse()),
  sort: mutator(['key?', 'reverse?'], (self, key = null, reverse = false) => {
    if (key !== null)
      throw new BrineError('unsupported', 'Brine does not support list.sort(key=...); use the sort filter')
    for (const [index, item] of sortByKeys(self, self, isTruthy(reverse)).entries()) self[index] = item
  }),
})
