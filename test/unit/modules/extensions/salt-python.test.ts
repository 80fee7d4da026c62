import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

/** An interpreter that only notes that it was started, and ends as one without Salt does. */
function watchedPython() {
  const python = join(scratch(), 'python3')
  writeFileSync(python, '#!/bin/sh\ntouch "$0.started"\nexit 78\n', { mode: 0o755 })
  return { python, hasStarted: () => existsSync(`${python}.started`) }
}

test('a tree that needs nothing of Salt starts no Python', async () => {
  const { python, hasStarted } = watchedPython()
  const sls = `
{% if 'cmd.run' in salt %}
a: {cmd.run: [{name: 'echo {{ salt.pillar.get("word") }}'}, {runas: {{ opts.user }}}]}
b: {module.run: [{test.ping: []}, {watch: [cmd: a]}]}
{% endif %}`
  const minion = localMinion({
    states: { 'top.sls': "base: {'*': [a]}", 'a.sls': sls },
    pillar: { 'p.sls': "word: {{ salt['grains.get']('id') }}" },
    config: { salt_python: python },
  })
  for (const fun of ['state.apply', 'state.lint', 'sys.list_functions']) expect((await minion.run(fun)).retcode).toBe(0)
  expect(hasStarted()).toBe(false)
  expect((await minion.run('zpool.list')).value).toContain('Salt is not installed for that Python')
  expect(hasStarted()).toBe(true)
})

test.each([
  [false, 'install Salt, or set salt_python to a Python that has it'],
  ['/no/such/python3', 'salt_python names /no/such/python3, which cannot be run'],
])('with salt_python: %s, the error says what to do', async (salt_python, message) => {
  const minion = localMinion({
    states: { 'a.sls': 'a: zpool.present\nb: grafana4_org.present' },
    config: { salt_python },
  })
  expect((await minion.run('zpool.list')).value).toContain(message)
  const results = Object.values((await minion.run('state.apply', ['a'])).plain)
  expect(results).toMatchObject(Array(2).fill({ result: false, comment: expect.stringContaining(message) }))
})
