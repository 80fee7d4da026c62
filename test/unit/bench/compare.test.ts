import { chmodSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { filesWritten } from '../../../bench/compare/files-written.ts'
import { agreementsOf, comparisonsOf, tableOf } from '../../../bench/compare/report.ts'
import { ROW_NAMES } from '../../../bench/compare/rows.ts'
import { Trial } from '../../../bench/compare/trial.ts'
import { scratch } from '../../support/scratch.ts'

const newTrial = () => new Trial({ rows: ROW_NAMES, minions: 20, simulated: 5000, rest: 1 }, '/nowhere')

test('a target is judged on the medians, against each peer that was measured', () => {
  const trial = newTrial()
  trial.record('local', 'Brine', [100, 900, 200])
  trial.record('local', 'Ansible', [50_000])
  trial.record('pillar', 'Brine', [1, 3])
  trial.record('pillar', 'Salt', [199])
  trial.record('pillar', 'Salt, pillar cache on', [30])
  expect(tableOf(comparisonsOf(trial)).map((cells) => cells.slice(1))).toEqual([
    ['Brine', 'Peer', "Peer's figure", 'Peer / Brine', 'Target'],
    ['200 ms (100 to 900, 3 runs)', 'Salt', 'not measured', '', '12x'],
    ['', 'Ansible', '50,000 ms', '250x', ''],
    ['2 ms (1 to 3, 2 runs)', 'Salt', '199 ms', '99.5x', '100x: **missed**'],
    ['', 'Salt, pillar cache on', '30 ms', '15x', '15x: holds'],
  ])
})

function written({ contents = 'port = 80\n', mode = 0o644, target = 'app/main.conf', more = {} } = {}) {
  const root = scratch({ 'app/main.conf': contents, ...more })
  chmodSync(join(root, 'app/main.conf'), mode)
  symlinkSync(join(root, target), join(root, 'current'))
  return filesWritten(root)
}

test('the same files agree, wherever they were written', () => {
  const trial = newTrial()
  trial.produced('files', 'Brine', written())
  expect(agreementsOf(trial)).toEqual([])
  trial.produced('files', 'Salt', written())
  expect(agreementsOf(trial)).toEqual(['The 3 files are the same for Brine and Salt.'])
})

test.each([
  [{ contents: 'port = 80' }, 'app/main.conf'],
  [{ mode: 0o600 }, 'app/main.conf'],
  [{ target: 'app/other.conf' }, 'current'],
  [{ more: { extra: '' } }, 'extra'],
])('a peer that wrote other files ends the comparison: %o', (difference, name) => {
  const trial = newTrial()
  trial.produced('files', 'Brine', written())
  expect(() => trial.produced('files', 'Salt', written(difference))).toThrow(`the files differ at ${name}.`)
})
