import fc from 'fast-check'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { float, int } from '../../../../../shared/data/values/value.ts'

export const SEEDED = { seed: 20_240_131, numRuns: 500 }

const FRAGMENTS = [
  ...' \n\t\r:#-?,[]{}"\'\\&*!|>%@~=.é😀\x1b',
  ': ',
  '- ',
  'yes',
  'null',
  '0644',
  '1.5',
  '---',
  '<<',
  'some longer words ',
]

/** Text made of what YAML and JSON treat specially. */
export const awkwardText = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 20 })

export const scalar = fc.oneof(
  awkwardText,
  fc.constantFrom(null, true, false),
  fc.bigInt().map(int),
  fc.integer(),
  fc.double().map(float),
)

export function nestedValues(leaf, key) {
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie('value'), { maxLength: 4 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map((entries) => new Dict(entries)),
    ),
  })).value
}
