import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { stored, tarOf } from '../states/functions/files/make-archive.ts'
import { sandbox } from '../states/functions/files/sandbox.ts'

const UNCLOSED = 'has a quote that is not closed, or ends in a backslash'

test.each([
  ['archive.tar', ['"czf', '/ROOT/a.tar'], {}, "'options'"],
  ['archive.gzip', ['/ROOT/f'], { options: '"-9' }, "'options'"],
  ['archive.gunzip', ['/ROOT/f'], { options: '-k \\' }, "'options'"],
  ['archive.unzip', ['/ROOT/a.zip', '/ROOT/out'], { options: "'-j" }, "'options'"],
  ['git.pull', ['/ROOT'], { opts: '"--rebase' }, "'opts'"],
  ['iptables.check', ['filter', 'INPUT'], { rule: '--comment "a' }, 'the rule'],
  ['iptables.build_rule', [], { dport: '"22' }, "the value of 'dport'"],
])('%s names the argument whose quote is not closed', async (fun, positional, named, subject) => {
  expect(await sandbox().call(fun, positional, named)).toContain(`${subject} ${UNCLOSED}`)
})

test.each([
  // In Salt the last of each is `name`, `multivar`, `runas` and `show_all`.
  ['git.clone', ['/ROOT/copy', '/ROOT/origin', 'app']],
  ['git.config_set', ['a.b', 'c', '/ROOT']],
  ['cmd.run_bg', ['true', '/ROOT', 'nobody']],
  ['schedule.list', [true]],
  // Here it is `exclude`, `queue`, `env` and `tablespace`.
  ['state.sls', ['app', true, 'other']],
  ['state.template_str', ['{}', false]],
  ['cmd.shell', ['true', null, null, null, null, null, { A: 'b' }]],
  ['postgres.db_create', ['shop', null, null, null, null, null, 'fast']],
])('%s takes no value by position where Salt has another argument', async (fun, positional) => {
  expect(await sandbox().call(fun, positional)).toContain(`takes at most ${positional.length - 1} positional arguments`)
})

test('archive.extracted fails on a quote that is not closed, without a stack', async () => {
  const host = sandbox({ 'a.tar': stored(await tarOf({ 'a/': '755' })) })
  const state = host.state('archive.extracted', { name: '/ROOT/out', source: '/ROOT/a.tar', options: '--exclude "a' })
  expect(await state.apply({ test: true })).toMatchObject({ result: false, comment: `'options' ${UNCLOSED}` })
})

test('a source that is not UTF-8 is named', async () => {
  const host = sandbox()
  writeFileSync(join(host.root, 'answers'), Buffer.from('caf\xe9', 'latin1'))
  const state = host.state('debconf.set_file', { source: '/ROOT/answers' })
  expect(await state.apply({ test: true })).toMatchObject({ result: false, comment: '/ROOT/answers is not UTF-8 text' })
})

test.each(['file.file_exists', 'file.directory_exists', 'file.is_link'])(
  '%s is false for a name that is too long to exist',
  async (fun) => {
    expect(await sandbox().call(fun, [`/ROOT/${'x'.repeat(300)}`])).toBe(false)
  },
)

test('file.rename leaves a variable that is not set, even one named like a property of every object', async () => {
  const host = sandbox({ f: '644 x' })
  await host.state('file.rename', { name: '/ROOT/$constructor', source: '/ROOT/f' }).apply({ test: false })
  expect(host.picture()).toEqual({ $constructor: '644 x' })
})
