import fc from 'fast-check'
import { expect, test } from 'vitest'
import { asDryRun, asRealRun, isDryRun, wordsOf } from '../../../../master/api/views/calls.ts'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { float } from '../../../../shared/data/values/value.ts'

const callOf = (fun: string, ...words: string[]) => ({ fun, ...parseArguments(words) })

test("a job's arguments are printed so that a command line reads the same values", () => {
  const pieces = ['a', 'yes', 'None', 'null', '1', '0x1f', '1.2.3', '.', '/', ' ', '\n', '\r', ...'#:=-*$"\'\\[]{},é_']
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => parts.join(''))
  const number = fc.oneof(fc.integer(), fc.double().map(float), fc.constant(2n ** 70n), fc.constant(float(2)))
  const scalar = fc.oneof(text, text, number, fc.boolean(), fc.constant(null))
  const value = fc.oneof(
    scalar,
    fc.array(scalar),
    fc.tuple(text, scalar).map((entry) => new Dict([entry])),
  )
  fc.assert(
    fc.property(value, value, (first, option) => {
      const { positional, named } = parseArguments(wordsOf([first, Dict.of({ __kwarg__: true, option })]))
      expect(repr([positional, named])).toBe(repr([[first], Dict.of({ option })]))
    }),
    { numRuns: 2000, seed: 1 },
  )
})

test('plain text is shown without quotes of its own, and with its line breaks', () => {
  const keywords = Dict.of({ __kwarg__: true, pillar: Dict.of({ version: float(2) }), test: true })
  expect(wordsOf(['echo a: b', '#!/bin/sh\nls', '5', keywords])).toEqual([
    ...['echo a: b', '#!/bin/sh\nls', '"5"'],
    ...['pillar={version: 2.0}', 'test=True'],
  ])
})

test.each([
  ['state.apply', 'test=1'],
  ['state.apply', 'test="yes"'],
  ['state.sls', 'web', 'True'],
  ['state.highstate', 'True'],
  ['state.test', 'web'],
])('%s %s is a dry run, which can be made real and dry again', (fun, ...words) => {
  const call = callOf(fun, ...words)
  expect([call, asRealRun(call), asDryRun(asRealRun(call))].map(isDryRun)).toEqual([true, false, true])
})

test('test is left alone where it is false, or means something else', () => {
  for (const call of [callOf('state.apply', 'test=False'), callOf('file.find', 'test=True')])
    expect(asRealRun(call)).toBe(call)
  expect(asDryRun(callOf('cmd.run', 'id'))).toBe(undefined)
})
