import { describe, expect, test } from 'vitest'
import { versionMatcher } from '../../../../modules/packages/versions/constraint.ts'
import { compareDebianVersions } from '../../../../modules/packages/versions/debian.ts'
import { satisfiesSpecifiers } from '../../../../modules/packages/versions/python.ts'
import { compareRpmVersions } from '../../../../modules/packages/versions/rpm.ts'

function expectAscending(compare, versions) {
  for (const [i, a] of versions.entries())
    for (const [j, b] of versions.entries()) expect(compare(a, b) + 0, `${a} against ${b}`).toBe(Math.sign(i - j))
}

const HUGE = ['9007199254740992', '9007199254740993']

test('Debian versions', () => {
  expectAscending(compareDebianVersions, [
    '1.0~~',
    '1.0~rc1',
    '1.0',
    '1.0-1~bpo1',
    '1.0-1',
    '1.0-1+b1',
    '1.0-2',
    '1.0a',
    '1.0+dfsg',
    '1.0-a-1',
    '1.0.0',
    '1.9',
    '1.10',
    ...HUGE,
    '1:0.1',
    '10:0',
  ])
  expect(compareDebianVersions('0:1.01-0', '1.1')).toBe(0)
})

test('RPM versions', () => {
  expectAscending(compareRpmVersions, [
    '1.0~rc1-1',
    '1.0-1',
    '1.0-1.el9',
    '1.0-2',
    '1.0^git1-1',
    '1.0a-1',
    '1.0.0-1',
    '1.9-1',
    '1.10-1',
    ...HUGE,
    '1:0.1-1',
  ])
  expect(compareRpmVersions('0:1_01', '1.1-7')).toBe(0)
})

describe('constraints', () => {
  test.each([
    ['1.2-3', '1.2-3', {}, true],
    ['1.2-3', '1.2-4', {}, false],
    ['1.2-3', '1.2-4', { allowUpdates: true }, true],
    ['1.2-3', '1.2-2', { allowUpdates: true }, false],
    ['1.2*', '2:1.2.9-1', {}, true],
    ['1.2*', '2:1.2.9-1', { ignoreEpoch: false }, false],
    ['1:1.2-3', '2:1.2-3', {}, false],
    ['<2', '1:1.0', {}, false],
    ['<2', '1:1.0', { ignoreEpoch: true }, true],
    ['>= 1.2, <2, !=1.5', '1.5', {}, false],
    ['>= 1.2, <2, !=1.5', '1.10', {}, true],
  ])('%s on %s with %j', (constraint, version, options, expected) => {
    expect(versionMatcher(constraint, compareDebianVersions, options)(version)).toBe(expected)
  })

  test.each(['=>1', '>=', '1,', '1 2'])('refuses %j', (constraint) => {
    expect(() => versionMatcher(constraint, compareDebianVersions)).toThrow('is not a version')
  })
})

describe('Python versions', () => {
  test('are ordered as PEP 440 says', () => {
    const compare = (a, b) => Number(satisfiesSpecifiers(a, `>=${b}`)) - Number(satisfiesSpecifiers(a, `<=${b}`))
    expectAscending(compare, [
      '1.0.dev1',
      '1.0a1.dev1',
      '1.0a1',
      '1.0b2',
      '1.0rc1',
      '1.0',
      '1.0.post1.dev1',
      '1.0-1',
      '1.0.1',
      '1.10',
      '1!0.1',
    ])
  })

  test.each([
    ['1.0', '==1', true],
    ['1.0+local', '==1.0', true],
    ['1.0', '==1.0+local', false],
    ['1.4.9', '==1.4.*', true],
    ['1.40', '!=1.4.*', true],
    ['1.5', '~=1.4', true],
    ['1.5', '~=1.4.0', false],
    ['2.0rc1', '<2', false],
    ['1.0.post1', '>1.0', false],
    ['1.5', '>1, <2', true],
    ['odd', '===odd', true],
    ['odd', '>=1', false],
  ])('%s %s', (version, specifiers, expected) => {
    expect(satisfiesSpecifiers(version, specifiers)).toBe(expected)
  })
})
