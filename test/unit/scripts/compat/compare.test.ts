import { expect, test } from 'vitest'
import { compareAnswers, countApplicable, missingNames } from '../../../../scripts/compat/compare.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

const value = (yaml) => ({ value: loadYaml(yaml) })
const bytes = (text) => ({ value: Buffer.from(text, 'latin1') })

function answers({ low = value('[]'), text = bytes('') }) {
  const units = [{ name: 'web', low, files: [{ chunk: Dict.of({ name: '/etc/motd' }), text }] }]
  return { version: '1', minions: [{ id: 'web1', pillar: value('{}'), units }] }
}

const lowFinding = (salt, brine) => compareAnswers(answers({ low: salt }), answers({ low: brine }))[1]

test.each([
  ['same', '[{a: 1, b: 2}]', '[{b: 2, a: 1}]'],
  ['different', '[{a: 1}, {b: 2}]', '[{b: 2}, {a: 1}]'],
  ['different', '[{a: 1}, {b: 2}]', '[{a: 1, b: 2}]'],
  ['different', '[{context: {a: 1, b: 2}}]', '[{context: {b: 2, a: 1}}]'],
  ['different', '[{mode: 644}]', "[{mode: '644'}]"],
  ['different', '[{a: 1}]', '[{a: 1.0}]'],
  ['different', '[{a: {80: x}}]', "[{a: {'80': x}}]"],
  ['different', '[{a: {0: x}}]', '[{a: [x]}]'],
  ['different', '[{a: []}]', '[{a: {}}]'],
  ['different', '[{a: null}]', '[{}]'],
])('%s: %s and %s', (verdict, salt, brine) => {
  expect(lowFinding(value(salt), value(brine)).verdict).toBe(verdict)
})

test('a failure in Brine is a difference, and one in Salt is counted apart', () => {
  expect(lowFinding(value('[]'), { error: 'no' })).toMatchObject({ verdict: 'different', detail: 'Brine fails: no' })
  expect(lowFinding({ error: 'no' }, value('[]')).verdict).toBe('unrendered')
})

test.each([
  ['a\n', 'a'],
  ['a\r\n', 'a\n'],
  ['\xef\xbb\xbfa', 'a'],
  ['\xff', '\xfe'],
])('files %j and %j differ', (salt, brine) => {
  expect(compareAnswers(answers({ text: bytes(salt) }), answers({ text: bytes(brine) }))[2]).toMatchObject({
    name: '/etc/motd of web on web1',
    verdict: 'different',
  })
})

test('an SLS is applicable if it is the same, and all its functions resolve, for each minion that Salt renders it for', () => {
  const low = (sls: string, verdict: string, more = {}) => ({ subject: 'low state', sls, verdict, detail: '', ...more })
  const findings = [
    low('fine', 'same'),
    low('fine', 'unrendered'),
    low('fine', 'different', { tree: 1, detail: "Brine fails: a.sls:1: 'zfs.list' is not available." }),
    low('partly', 'same'),
    low('partly', 'same', { unresolved: ['zpool.present'] }),
    low('never', 'unrendered'),
    low('(top file)', 'same'),
  ]
  expect(countApplicable(findings)).toEqual({ applicable: 1, rendered: 3 })
  expect(missingNames(findings)).toEqual(['zfs.list', 'zpool.present'])
})
