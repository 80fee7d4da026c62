import { expect, test } from 'vitest'
import { callOf } from '../../../../master/automation/fleet-job.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'

test.each([
  ['literal', ['5', '[1]', 5]],
  ['parsed', [5, [1], 5]],
])('keywords are gathered, with kwarg last, and other text is %s', (reading, positional) => {
  const arg = ['5', 'a=1', '[1]', Dict.of({ __kwarg__: true, b: 2, c: 2 }), 5]
  const call = callOf('test.arg', { arg, kwarg: Dict.of({ c: 3 }) }, reading)
  expect([call.positional, toPlain(call.named)]).toEqual([positional, { a: 1, b: 2, c: 3 }])
})

test('aliases cannot blow up an argument that is read as YAML', () => {
  const word = `[&a ${'x'.repeat(100)}, &b [${Array(9).fill('*a')}], [${Array(9).fill('*b')}]]`
  const read = (each: string, reading?: string) => callOf('test.arg', { arg: [each], kwarg: new Dict() }, reading)
  expect(() => read(`name=${word}`)).toThrow(/aliases/)
  expect(() => read(word, 'parsed')).toThrow(/aliases/)
  expect(read(word).positional).toEqual([word])
})
