import fc from 'fast-check'
import { join } from 'shlex'
import { expect, test } from 'vitest'
import { splitWords } from '../../../../../shared/system/process/split-words.ts'

// The expected words are those of Python's shlex.split.
test.each([
  ['', []],
  [' a\tb\r\n c ', ['a', 'b', 'c']],
  [`'' a""b`, ['', 'ab']],
  [String.raw`'a\\b'"x"`, [String.raw`a\\bx`]],
  [String.raw`a\\\\b"x"`, [String.raw`a\\bx`]],
  [String.raw`"a\\\\b""x"`, [String.raw`a\\bx`]],
  [String.raw`"\" \$ \n" a\ b \'`, [String.raw`" \$ \n`, 'a b', "'"]],
  [String.raw`$'a\n' $"b" #c`, [String.raw`$a\n`, '$b', '#c']],
])('%j', (line, words) => {
  expect(splitWords(line)).toEqual(words)
})

test.each([`a 'b`, 'a "b', 'a\\', String.raw`"a\"`])('%j is refused', (line) => {
  expect(() => splitWords(line, 'it')).toThrow('it has a quote that is not closed, or ends in a backslash')
})

test('words that were quoted come back as they were', () => {
  const word = fc.string({ unit: fc.constantFrom(...`\\'" \n$\`#aé😀`) })
  fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(splitWords(join(words))).toEqual(words)
    }),
    { numRuns: 2000 },
  )
})
