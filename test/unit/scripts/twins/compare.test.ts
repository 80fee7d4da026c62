import { expect, test } from 'vitest'
import { differences } from '../../../../scripts/twins/compare.ts'

const KEY = 'file_|-motd_|-/etc/motd_|-managed'
const changed = { [KEY]: { result: true, changes: { diff: 'New file' }, comment: 'written' } }
const unchanged = { [KEY]: { result: true, changes: {}, comment: 'fine' } }
const failed = { [KEY]: { result: false, changes: {}, comment: 'no source' } }
const motd = (facts = {}) => ({ '/etc/motd': { status: '-rw-r--r-- 0:0', contents: 'hello\n', ...facts } })
const usual = {
  dryRun: {},
  first: changed,
  second: unchanged,
  files: motd(),
  services: ['cron'],
  check: { status: 0, output: 'PONG\n' },
}

function compare(salt, brine, expectations = {}) {
  return differences(
    { ...usual, ...salt },
    { ...usual, ...brine },
    { services: [], varies: [], excused: [], ...expectations },
  )
}

test('twins that agree have no differences', () => {
  expect(compare({}, {})).toEqual([])
})

test.each([
  [{ dryRun: failed }, 'dry run: file.managed motd (/etc/motd) fails'],
  [{ first: failed }, 'Brine failed: no source'],
  [{ first: {} }, 'Brine missing'],
  [{ second: changed }, 'second run: file.managed motd'],
  [{ files: motd({ contents: 'hullo\n' }) }, '-hello\n+hullo'],
  [{ files: motd({ status: '-rw-r--r-- 0:4' }) }, 'Brine -rw-r--r-- 0:4'],
  [{ files: {} }, 'Brine untouched'],
  [{ files: { ...motd(), '/etc/issue': null } }, '/etc/issue: Salt untouched, Brine removed'],
  [{ services: [] }, 'cron does not run'],
  [{ services: ['cron', 'ssh'] }, 'ssh runs only after Brine'],
  [{ check: { status: 0, output: 'NOAUTH\n' } }, '+NOAUTH'],
])('finds %j', (brine, message) => {
  expect(compare({}, brine)).toEqual([expect.stringContaining(message)])
})

test("Brine's second run may change less than Salt's", () => {
  expect(compare({ second: changed }, {})).toEqual([])
})

test('a state, a service or a check that fails in both systems is still reported', () => {
  const broken = { first: failed, check: { status: 1, output: '' } }
  expect(compare(broken, broken, { services: ['nginx'] })).toHaveLength(3)
})

test('a file whose contents vary must still have the same mode', () => {
  const varies = ['/etc/m.*']
  expect(compare({}, { files: motd({ contents: 'other\n' }) }, { varies })).toEqual([])
  expect(compare({}, { files: motd({ status: '-rw------- 0:0' }) }, { varies })).toHaveLength(1)
})

test('an excuse covers only its own path', () => {
  expect(compare({}, { files: {} }, { excused: ['/etc/motd'] })).toEqual([])
  expect(compare({}, { files: {} }, { excused: ['/etc'] })).toHaveLength(1)
})
