import fc from 'fast-check'
import { expect, test } from 'vitest'
import { SourceError } from '../../../../../shared/base/errors/source-error.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { dumpYaml } from '../../../../../shared/data/yaml/dump.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'
import { awkwardText, nestedValues, SEEDED, scalar } from '../values/arbitrary.ts'

const value = nestedValues(fc.oneof(scalar, fc.uint8Array({ maxLength: 70 })), fc.oneof(awkwardText, fc.integer()))
const options = fc.record({
  flowStyle: fc.constantFrom(true, false, null),
  indent: fc.integer({ min: 2, max: 9 }),
  width: fc.constantFrom(20, 80, -1),
  allowUnicode: fc.boolean(),
  explicitStart: fc.boolean(),
  sortKeys: fc.constant(false),
})

test('what is dumped loads as the same value', () => {
  fc.assert(
    fc.property(value, options, (data, style) => repr(loadYaml(dumpYaml(data, style))) === repr(data)),
    SEEDED,
  )
})

test('flow output can be pasted at any depth without being indented', () => {
  const pasted = (data) => `a:\n    b: ${dumpYaml([data], { flowStyle: true, sortKeys: false })}`
  fc.assert(
    fc.property(value, (data) => repr(loadYaml(pasted(data)).get('a').get('b')) === repr([data])),
    SEEDED,
  )
})

test('CRLF and a byte-order mark change nothing', () => {
  const saved = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`
  fc.assert(
    fc.property(value, options, (data, style) => repr(loadYaml(saved(dumpYaml(data, style)))) === repr(data)),
    SEEDED,
  )
})

test('a file mode keeps its digits', () => {
  fc.assert(
    fc.property(fc.nat(0o7777), (mode) => loadYaml(`0${mode.toString(8)}`) === Number(mode.toString(8))),
    SEEDED,
  )
})

test('a pair of ports is a number exactly when the second is under 60', () => {
  const pair = fc.property(fc.integer({ min: 1, max: 65_535 }), fc.nat(120), (outer, inner) => {
    expect(loadYaml(`${outer}:${inner}`)).toBe(inner < 60 ? outer * 60 + inner : `${outer}:${inner}`)
  })
  fc.assert(pair, SEEDED)
})

test('any text either loads or gives an error on one of its lines', () => {
  const loads = fc.property(awkwardText, (text) => {
    try {
      loadYaml(text, 'f.yaml')
    } catch (error) {
      expect(error).toBeInstanceOf(SourceError)
      expect(error.location.line).toBeLessThanOrEqual(text.split(/[\r\n]/).length)
    }
  })
  fc.assert(loads, { ...SEEDED, numRuns: 5000 })
})

test('brackets on one line read the same by the short cut as through the lexer, where a comment sends them', () => {
  const piece = fc.constantFrom(
    ...`[ ] { } , : a 1 1.5 no a-b /x "q" 'r' '' "a,]" - # ? &x *x`.split(' '),
    ': ',
    ', ',
    ' ',
  )
  const soup = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''))
  const brackets = fc.oneof(
    soup.map((inner) => `[${inner}]`),
    soup.map((inner) => `{${inner}}`),
    fc.jsonValue().map((data) => JSON.stringify([data]).replaceAll('":', '": ')),
  )
  const outcome = (text) => {
    try {
      return repr(loadYaml(text))
    } catch (error) {
      return error instanceof SourceError ? 'refused' : error
    }
  }
  const same = fc.property(fc.constantFrom('k: ', '- ', '- k: '), brackets, (start, line) => {
    expect(outcome(`${start}${line}\n`)).toBe(outcome(`${start}${line} # c\n`))
  })
  fc.assert(same, { ...SEEDED, numRuns: 10_000 })
})
