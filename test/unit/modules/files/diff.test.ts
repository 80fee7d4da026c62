import { applyPatch } from 'diff'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { unifiedDiff } from '../../../../modules/files/text/diff.ts'
import { joinLines } from '../../../../shared/base/text/lines.ts'

const patched = (before, after) => applyPatch(before, unifiedDiff(before, after, ['a', 'b']))

test('a diff turns the old text into the new', () => {
  const texts = fc
    .array(fc.constantFrom('a', 'b', 'c', '', '\\ x', '+'), { minLength: 1, maxLength: 30 })
    .map(joinLines)
  fc.assert(fc.property(texts, texts, (before, after) => patched(before, after) === after))
})

test('so does that of files too different to search', () => {
  const [before, after] = ['a', 'b'].map((word) => joinLines(Array.from({ length: 5000 }, (_, index) => word + index)))
  expect(patched(before, after)).toBe(after)
})
