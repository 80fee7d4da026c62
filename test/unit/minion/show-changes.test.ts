import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../support/local.ts'
import { scratch } from '../../support/scratch.ts'

const BEFORE = '# start\nword: hidden-old\n# end\n'
const EDITS = {
  replace: { pattern: 'hidden-old', repl: 'hidden-new' },
  line: { mode: 'replace', match: 'word', content: 'word: hidden-new' },
  blockreplace: { marker_start: '# start', marker_end: '# end', content: 'word: hidden-new\n' },
}

test.each([
  ['managed', { contents: 'word: hidden-new' }],
  ['serialize', { dataset: { word: 'hidden-new' } }],
  ['serialize', { dataset: { word: 'hidden-new' }, merge_if_exists: true }],
  ['keyvalue', { key: 'word', value: 'hidden-new', separator: ': ' }],
  ...Object.entries(EDITS),
])('the state file.%s shows no contents with show_changes: False', async (name, args) => {
  const path = join(scratch({ file: BEFORE }), 'file')
  const { run } = localMinion()
  const shown = async (more) =>
    JSON.stringify((await run('state.single', [`file.${name}`, path], { ...args, ...more })).plain)
  expect(await shown({ test: true })).toContain('hidden-new')
  expect(await shown({ test: true, show_changes: false })).not.toContain('hidden')
  expect(await shown({ show_changes: false })).not.toContain('hidden')
  expect(readFileSync(path, 'utf8')).toContain('hidden-new')
})

test.each(Object.entries(EDITS))(
  'the function file.%s shows no contents with show_changes=False',
  async (name, args) => {
    const path = join(scratch({ file: BEFORE }), 'file')
    expect((await localMinion().run(`file.${name}`, [path], { ...args, show_changes: false })).plain).toBe(true)
    expect(readFileSync(path, 'utf8')).toContain('hidden-new')
  },
)

test('nor does file.get_diff', async () => {
  const folder = scratch({ a: BEFORE, b: 'hidden-new\n' })
  const { plain } = await localMinion().run('file.get_diff', [join(folder, 'a'), join(folder, 'b')], {
    show_changes: false,
  })
  expect(plain).toBe('<show_changes=False>')
})
