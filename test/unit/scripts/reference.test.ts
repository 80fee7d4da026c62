import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { scratch, writeFiles } from '../../support/scratch.ts'

test('the check passes on a fresh reference, and names the pages that are wrong or left over', () => {
  const out = scratch()
  const reference = (...flags) =>
    spawnSync(process.execPath, ['--import', 'tsx', 'scripts/reference.ts', '--out', out, ...flags], {
      encoding: 'utf8',
    })
  reference()
  expect(reference('--check')).toMatchObject({ status: 0, stderr: '' })

  const page = readFileSync(`${out}/states/cmd.md`, 'utf8')
  expect(page).toContain('## cmd.run\n')
  writeFiles(out, { 'states/cmd.md': `${page}edited`, 'states/gone.md': page })
  expect(reference('--check')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('(states/cmd.md, states/gone.md)'),
  })
})
