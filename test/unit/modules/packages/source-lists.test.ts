import { join } from 'node:path'
import { expect, test } from 'vitest'
import { FileReader } from '../../../../modules/files/host/reader.ts'
import { SourceLists } from '../../../../modules/packages/apt/source-lists.ts'
import { REPOSITORY } from '../../../../modules/packages/system/repository-params.ts'
import { bind } from '../../../../shared/data/params/bind.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { scratch, writeFiles } from '../../../support/scratch.ts'

test('clean_file leaves the repositories of other states', () => {
  const [own, other, stray] = ['own', 'other', 'stray'].map((name) => `deb https://${name}.example.com stable main`)
  const folder = scratch({ 'a.list': `${own}\n${other}\n${stray}\n` })
  const file = join(folder, 'a.list')
  const args = bind({ name: 'pkgrepo.managed', params: REPOSITORY }, [], Dict.of({ file, clean_file: true }))
  const edits = () => new SourceLists(new FileReader()).draft(own, args, [other]).edits
  expect(edits().get(file)).toBe(`${other}\n${own}\n`)
  writeFiles(folder, { 'a.list': edits().get(file) })
  expect(edits().size).toBe(0)
})
