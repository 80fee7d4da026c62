import { expect, test } from 'vitest'
import { parseCompoundCall } from '../../../master/cli/compound-call.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { partsOf } from '../../../shared/protocol/compound.ts'

const parse = (words: string[], separator = ',') =>
  partsOf(parseCompoundCall('a.b,c.d', words, separator, [])).map(({ positional, named }) => [
    ...positional,
    ...(named.size > 0 ? [toPlain(named)] : []),
  ])

test.each([
  [[], [[], []]],
  [
    ['x', ',', '1', 'k=v'],
    [['x'], [1, { k: 'v' }]],
  ],
  [
    [',', 'p,q'],
    [[], ['p,q']],
  ],
  [['x,y'], [['x'], ['y']]],
  [
    ['x,', '', 'y'],
    [['x'], ['', 'y']],
  ],
])('the words %j are shared out as in Salt', (words, lists) => expect(parse(words)).toEqual(lists))

test('another separator leaves commas alone, and a wrong number of lists is refused', () => {
  expect(parse(['p,q', '::', ','], '::')).toEqual([['p,q'], [',']])
  expect(() => parse(['x'])).toThrow('2 functions were given 1 list of arguments')
  expect(() => parse(['x,y,z'])).toThrow('3 lists')
})
