import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { FileChecks } from '../../../../../modules/pillar/compile/file-checks.ts'
import { ABSENT } from '../../../../../modules/pillar/compile/readings.ts'
import { scratch } from '../../../../support/scratch.ts'

test('a check that was begun ahead for one request does not answer a later one', async () => {
  const checks = new FileChecks()
  const path = join(scratch(), 'a.sls')
  const missing = { files: [{ path, version: ABSENT }], roots: [] }
  const pins = { name: '', roots: [] }
  await checks.firstChanged(missing, pins, checks.arrive())
  const before = checks.arrive()
  expect(await checks.firstChanged(missing, pins, before)).toBeUndefined()
  writeFileSync(path, 'a: 1')
  expect(await checks.firstChanged(missing, pins, before)).toBeUndefined()
  expect(await checks.firstChanged(missing, pins, checks.arrive())).toBe(path)
})
