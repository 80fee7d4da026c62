import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Command } from '../../../scripts/fleet/processes.ts'
import { json } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

function masterless(files = {}) {
  const folder = scratch({ 'states/README': '', ...files })
  writeFiles(folder, { minion: `id: solo\nroot_dir: ${folder}\nfile_roots: {base: [${folder}/states]}` })
  const call = (...args) => new Command('brine-call', ['-c', folder, '--local', '--out=json', ...args]).ended()
  const render = async (text) =>
    json(await call('slsutil.renderer', `string=${JSON.stringify(text)}`, 'default_renderer=jinja')).local
  return { folder, call, render }
}

test('a template can tell how it is run', async () => {
  const text =
    "{{ opts.__cli }} {{ opts.file_client }} {{ opts.get('__master_opts__') }} {{ salt.config.get('__role') }}"
  expect(await masterless().render(text)).toBe('salt-call local None minion')
})

test('the grains that trees compare have the types that Salt gives them', async () => {
  const { render } = masterless()
  expect(
    await render('{{ [grains.osrelease, grains.osmajorrelease, grains.osrelease_info, grains.cpuarch] }}'),
  ).toMatch(/^\['(\d+)[^']*', \1, \(\1,[^)]*\), '\w+'\]$/)
  expect(await render('{{ grains.saltversioninfo }}')).toMatch(/^\[3006, \d+\]$/)
})

test('a run that is killed between a change and its handler leaves the trigger for the next', async () => {
  const { folder, call } = masterless({ restarts: '' })
  writeFiles(folder, {
    'states/a.sls': `
${folder}/config: {file.managed: [contents: new]}
killer: {cmd.run: [name: touch killed && kill -KILL $PPID, cwd: ${folder}, creates: ${folder}/killed]}
restart: {cmd.wait: [name: echo >> restarts, cwd: ${folder}, watch: [file: ${folder}/config]]}`,
  })
  const apply = async () => [(await call('state.apply', 'a')).status, readFileSync(join(folder, 'restarts')).length]
  expect(await apply()).toEqual([null, 0])
  expect(readFileSync(join(folder, 'config'), 'utf8')).toBe('new\n')
  expect(await apply()).toEqual([0, 1])
  expect(await apply()).toEqual([0, 1])
})

test('an unknown flag gets a hint only if it is a slip for one', async () => {
  const { call } = masterless()
  expect((await call('--locla', 'test.ping')).stderr).toContain('Did you mean --local?')
  expect((await call('--hosts', 'test.ping')).stderr).toBe("error: unknown option '--hosts'\n")
  expect((await call('--groups', 'test.ping')).stderr).toBe("error: unknown option '--groups'\n")
})

test('an option that works draws no warning, and an unused one no far-fetched hint', async () => {
  const options = 'pillar_raise_on_missing: true\nbackup_mode: minion\nobfuscate_templates: true\npeer: {}'
  const { status, stderr } = await masterless({ 'minion.d/more.conf': options }).call('pillar.get', 'missing')
  expect(status).toBe(1)
  expect(stderr).toMatch(/^[^\n]*option 'peer' is not used by Brine\.\n$/)
})

test('a call that needs no pillar masks its secrets all the same, and works when the pillar is broken', async () => {
  const { folder } = masterless({
    'pillar/top.sls': "base: {'*': [db]}",
    'pillar/db.sls': 'db: {password: x7Gh2kLq}',
    'app.conf': 'login x7Gh2kLq',
  })
  const args = ['-c', folder, '--local', '--pillar-root', `${folder}/pillar`, 'cmd.run', `cat ${folder}/app.conf`]
  const call = (...more) => new Command('brine-call', [...args, ...more]).ended()
  expect((await call()).stdout).toContain('login **********')
  expect(json(await call('--out=json')).local).toBe('login x7Gh2kLq')
  writeFiles(folder, { 'pillar/db.sls': '{{ oops' })
  expect(await call()).toMatchObject({ status: 0, stderr: '' })
})
