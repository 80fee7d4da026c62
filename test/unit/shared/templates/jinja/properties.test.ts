import fc from 'fast-check'
import { expect, test } from 'vitest'
import { SourceError } from '../../../../../shared/base/errors/source-error.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { float, Tuple } from '../../../../../shared/data/values/value.ts'
import { BUILTIN_FILTERS } from '../../../../../shared/templates/jinja/builtins/filters/index.ts'
import { readCases } from './cases.ts'
import { render } from './support.ts'

const RUNS = { seed: 20_250_101, numRuns: 1000 }

/** Renders, or fails with a SourceError on a line that the template has. */
function expectNoCrash(text, options) {
  try {
    render(text, options)
  } catch (error) {
    if (!(error instanceof SourceError)) throw error
    if (error.location.file === 'main') expect(error.location.line).toBeLessThanOrEqual(text.split(/\r\n?|\n/).length)
  }
}

const fragment = fc.constantFrom(
  ...'{{ }} {% %} {# #} {%- -%} {{- +%} ( ) [ ] { } , : . | ~ + - * ** / = == \' " \\ 1 0x 1.5 x é 😀 \n \r'.split(' '),
  ...'if else endif for in endfor set endset macro endmacro call raw endraw is not block with'
    .split(' ')
    .map((word) => ` ${word} `),
)

test('no sequence of tokens crashes the engine', () => {
  const syntax = fc.record({
    trimBlocks: fc.boolean(),
    lstripBlocks: fc.boolean(),
    lineStatementPrefix: fc.constantFrom(null, '~'),
  })
  fc.assert(
    fc.property(
      fc.constantFrom('', '{{', '{%'),
      fc.array(fragment, { maxLength: 20 }),
      syntax,
      (start, parts, syntax) => expectNoCrash(start + parts.join(''), { environment: { syntax } }),
    ),
    RUNS,
  )
})

test('no edit of a real template crashes the engine', () => {
  const cases = readCases().flatMap((file) => file.cases)
  fc.assert(
    fc.property(fc.constantFrom(...cases), fc.nat(), fc.nat(6), fc.option(fragment), (sample, place, cut, insert) => {
      const at = place % sample.text.length
      expectNoCrash(sample.text.slice(0, at) + (insert ?? '') + sample.text.slice(at + cut), sample)
    }),
    RUNS,
  )
})

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false),
    fc.integer({ min: -20, max: 20 }),
    fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(float),
    fc.string({ unit: 'binary' }),
    fc.string(),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(tie('value'), { maxLength: 3 }).map((items) => new Tuple(items)),
    fc.array(fc.tuple(fc.string(), tie('value')), { maxLength: 3 }).map((entries) => new Dict(entries)),
  ),
}))

test("a value's repr is a literal for that value", () => {
  fc.assert(
    fc.property(value, (original) => {
      const environment = { globals: Dict.of({ original }) }
      const text = `{% set copy = ${repr(original)} %}{{ copy == original }} {{ [copy] }}`
      expect(render(text, { environment }).text).toBe(`True ${repr([original])}`)
    }),
    RUNS,
  )
})

test('no arguments crash a filter', () => {
  fc.assert(
    fc.property(
      fc.constantFrom(...BUILTIN_FILTERS.keys()),
      value,
      fc.array(value, { maxLength: 3 }),
      (name, subject, args) =>
        expectNoCrash(`{{ subject | ${name}(*args) }}`, { environment: { globals: Dict.of({ subject, args }) } }),
    ),
    { ...RUNS, numRuns: 3000 },
  )
})

test('raw text comes out as it went in', () => {
  const text = fc.array(fragment).map((parts) => parts.join('').replace(/endraw|\r/g, ''))
  fc.assert(
    fc.property(text, (raw) => render(`{% raw %}${raw}{% endraw %}`).text === raw),
    RUNS,
  )
})

const OPERATORS = {
  '+': { precedence: 1, apply: (a, b) => a + b },
  '-': { precedence: 1, apply: (a, b) => a - b },
  '*': { precedence: 2, apply: (a, b) => a * b },
}

function combine([left, operator, right]) {
  const { precedence, apply } = OPERATORS[operator]
  const shown = (side, needed) => (side.precedence < needed ? `(${side.text})` : side.text)
  const text = `${shown(left, precedence)} ${operator} ${shown(right, precedence + 1)}`
  return { text, precedence, result: apply(left.result, right.result) }
}

test('arithmetic written with the fewest parentheses keeps its exact value', () => {
  const { sum } = fc.letrec((tie) => ({
    sum: fc.oneof(
      { maxDepth: 5, depthSize: 'large' },
      fc.bigInt({ min: -(2n ** 54n), max: 2n ** 54n }).map((result) => ({ text: `${result}`, precedence: 3, result })),
      fc.tuple(tie('sum'), fc.constantFrom(...Object.keys(OPERATORS)), tie('sum')).map(combine),
    ),
  }))
  fc.assert(
    fc.property(sum, ({ text, result }) => {
      expect(render(`{{ ${text} }}`).text).toBe(String(result))
    }),
    RUNS,
  )
})
