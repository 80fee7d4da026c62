import type { Value } from '../../values/value.ts'
import { invalid } from '../errors.ts'
import { iterate } from '../iterate.ts'
import { PySet } from '../set.ts'
import { methodsOn, methodTable, mutatorsOn } from './method.ts'

type Combination = 'union' | 'intersection' | 'difference' | 'symmetricDifference'

const method = methodsOn<PySet>()
const mutator = mutatorsOn<PySet>()

function setOf(iterable: Value): PySet {
  return new PySet(iterate(iterable))
}

function combine(self: PySet, how: Combination, others: readonly Value[]): PySet {
  return others.map(setOf).reduce((result, other) => result[how](other), setOf(self))
}

function combining(how: Combination) {
  return method(['*others'], (self, others) => combine(self, how, others))
}

function updating(how: Combination) {
  return mutator(['*others'], (self, others) => self.become(combine(self, how, others)))
}

export const SET_METHODS = methodTable<PySet>({
  add: mutator(['member'], (self, member) => self.add(member)),
  clear: mutator([], (self) => self.become(new PySet())),
  copy: method([], setOf),
  difference: combining('difference'),
  difference_update: updating('difference'),
  discard: mutator(['member'], (self, member) => self.delete(member)),
  intersection: combining('intersection'),
  intersection_update: updating('intersection'),
  isdisjoint: method(['other'], (self, other) => self.intersection(setOf(other)).length() === 0),
  issubset: method(['other'], (self, other) => self.isSubsetOf(setOf(other))),
  issuperset: method(['other'], (self, other) => setOf(other).isSubsetOf(self)),
  pop: method([], (self) => {
    const [member] = self.iterate()
    if (member === undefined) throw invalid('pop from an empty set')
    self.delete(member)
    return member
  }),
  remove: mutator(['member'], (self, member) => {
    if (!self.delete(member)) throw invalid('set.remove(x): x not in set')
  }),
  symmetric_difference: combining('symmetricDifference'),
  symmetric_difference_update: updating('symmetricDifference'),
  union: combining('union'),
  update: updating('union'),
})
