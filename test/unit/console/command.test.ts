import fc from 'fast-check'
import { expect, test } from 'vitest'
import { commandLine, joinWords, wordsOf } from '../../../console/api/command.ts'
import { shellWords } from '../../../shared/base/text/shell-words.ts'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'

test('the arguments of a job that is run again are read as they were the first time', () => {
  const pieces = ['a', 'yes', 'None', '1', '0x1f', '1.2.3', '.', '/', ' ', '\n', ...'#:=-*$"\'\\[]{},é']
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => parts.join(''))
  const value = fc.oneof(
    text,
    text,
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(text),
    fc.record({ k: text }),
  )
  fc.assert(
    fc.property(value, value, (first, option) => {
      const line = joinWords(wordsOf({ arguments: [first, { __kwarg__: true, option }] }))
      const { positional, named } = parseArguments(shellWords(line))
      expect([positional.map((item) => toPlain(item)), toPlain(named)]).toEqual([[first], { option }])
    }),
    { numRuns: 2000, seed: 1 },
  )
})

test('plain text is shown without quotes of its own', () => {
  const job = { arguments: ['echo a: b', './run', '5', { __kwarg__: true, version: '1.2.3', test: true }] }
  expect(wordsOf(job)).toEqual(['echo a: b', './run', '"5"', 'version=1.2.3', 'test=True'])
})

test('the command that does the same has the flags for its target and batch', () => {
  const order = { tgt: 'os:Deb.*', tgt_type: 'grain_pcre', fun: 'cmd.run', arg: ['ls /'], batch: '10%' }
  expect(commandLine(order)).toBe("brine -b 10% --grain-pcre 'os:Deb.*' cmd.run 'ls /'")
})
