import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

function stages(first = '') {
  const folder = scratch()
  const states = {
    'all.sls': `one: {salt.state: [tgt: '*', sls: first]}
two: {salt.state: [tgt: '*', sls: [second], pillar: {word: given}, require: [salt: one]]}`,
    'first.sls': first || `${folder}/a: {file.managed: [contents: a]}`,
    'second.sls': `${folder}/b: {file.managed: [contents: "{{ pillar.word }} {{ salt['file.file_exists']('${folder}/a') }}"]}`,
  }
  const minion = localMinion({ states })
  async function run(named = {}) {
    const { plain, retcode } = await minion.run('state.orchestrate', ['all'], named)
    return { retcode, results: Object.values(Object.values(plain.data)[0]) }
  }
  return { folder, run }
}

test('each step of a masterless orchestration is rendered once those before it have run', async () => {
  const { folder, run } = stages()
  expect((await run({ test: true })).results).toMatchObject([{ result: null }, { result: null }])
  expect(existsSync(join(folder, 'a'))).toBe(false)
  expect(await run()).toMatchObject({
    retcode: 0,
    results: [{ result: true, changes: { out: 'highstate' } }, { result: true }],
  })
  expect(readFileSync(join(folder, 'b'), 'utf8')).toBe('given True\n')
  expect((await run()).results.map(({ changes }) => changes)).toEqual([{}, {}])
})

test.each(['x: test.fail_without_changes', '{{ nope }}'])(
  'a step that fails stops those that require it (%s)',
  async (first) => {
    const { folder, run } = stages(first)
    expect(await run()).toMatchObject({ retcode: 2, results: [{ result: false }, { result: false }] })
    expect(existsSync(join(folder, 'b'))).toBe(false)
  },
)
