import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

test('state.which names the states that manage a path, however they reach it', async () => {
  const root = scratch({ 'real/source': '' })
  symlinkSync('real', join(root, 'link'))
  const minion = localMinion({
    pillar: { 'p.sls': 'password: correct-horse-battery' },
    states: {
      'top.sls': "base: {'*': [app]}",
      'app/init.sls': `include: [.edits]
root: {file.directory: [name: ${root}]}
conf:
  file.managed: [name: ${root}/link/app.conf, source: ${root}/real/source]
site: {file.recurse: [name: ${root}/www/, source: 'salt://app/site']}
logs: {file.directory: [name: ${root}/logs, recurse: [mode], clean: True]}
old: {file.absent: [name: ${root}/old]}
build: {cmd.run: [name: make, creates: ${root}/built]}
many: {file.touch: [names: [${root}/one, ${root}/two]]}
by-{{ pillar.password }}: {file.touch: [name: '__slot__:salt:test.echo(${root}/slot)']}`,
      'app/edits.sls': `more: {file.append: [name: ${root}/real/app.conf, text: x]}`,
      'app/site/css/main.css': '',
      'other.sls': `elsewhere: {file.symlink: [name: ${root}/link, target: real]}`,
    },
  })
  const which = async (path: string, ...more: string[]) =>
    (await minion.run('state.which', [root + path, ...more])).plain
  const told = async (path: string, ...more: string[]) =>
    (await which(path, ...more)).map(({ id, how }) => `${id} ${how.replaceAll(root, '')}`)

  expect(await which('/real/app.conf')).toEqual([
    {
      id: 'more',
      function: 'file.append',
      how: 'manages it',
      sls: 'app.edits',
      saltenv: 'base',
      at: 'app/edits.sls:1',
    },
    { id: 'conf', function: 'file.managed', how: 'manages it', sls: 'app', saltenv: 'base', at: 'app/init.sls:4' },
  ])
  expect(await told('/www/css/main.css')).toEqual(['site puts it in /www/'])
  expect(await told('/www/css')).toEqual(['site puts it in /www/'])
  expect(await told('/www/css/stray.css')).toEqual(['site manages only the folder /www'])
  expect(await told('/logs/a/b')).toEqual([expect.stringMatching(/^logs manages \/logs, and sets .* and removes/)])
  expect(await told('/old/file')).toEqual(['old removes it'])
  expect([await told('/built'), await told('/x/../two')]).toEqual([['build manages it'], ['many manages it']])
  expect(await told('/slot')).toEqual(['by-********** manages it'])
  expect(await told('/real/source')).toEqual(['root manages only the folder '])
  expect(await told('/link', 'other')).toEqual(['elsewhere manages it'])
  expect(await told('-sibling')).toEqual([])
  expect(await minion.run('state.which', ['etc'])).toMatchObject({
    retcode: 1,
    plain: expect.stringMatching(/absolute/),
  })
})
