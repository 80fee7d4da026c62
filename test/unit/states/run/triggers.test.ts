import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratch } from '../../../support/scratch.ts'
import { minionWith } from '../tree.ts'

const HANDLERS = { watch: 'cmd.wait', onchanges: 'cmd.run', listen: 'cmd.wait' }

/** `config` changes once. `restart` fails while the file `broken` exists, and otherwise adds a line to `restarts`. */
async function service(requisite, { config = {}, change = 'touch config' } = {}) {
  const folder = scratch({ restarts: '' })
  const minion = minionWith(
    `
config: {cmd.run: [name: ${change}, cwd: ${folder}, creates: ${folder}/config]}
restart: {${HANDLERS[requisite]}: [name: test ! -f broken && echo >> restarts, cwd: ${folder}, ${requisite}: [cmd: config]]}`,
    { config },
  )
  const record = join((await minion.context()).agent.dataDirectory, 'triggers.v1')
  return {
    ...minion,
    folder,
    record,
    restarts: () => readFileSync(join(folder, 'restarts'), 'utf8').length,
    async failOnce() {
      writeFileSync(join(folder, 'broken'), '')
      expect((await minion.apply()).retcode).toBe(2)
      rmSync(join(folder, 'broken'))
    },
  }
}

test.each(Object.keys(HANDLERS))(
  'a %s whose handler failed fires on the next run, and not on the third',
  async (requisite) => {
    const minion = await service(requisite)
    await minion.failOnce()
    expect((await minion.apply({ test: true })).results.at(-1).result).toBeNull()
    expect((await minion.apply()).results.at(-1).comment).toContain('Triggered by a change in an earlier run.')
    await minion.apply()
    expect([minion.restarts(), readdirSync(minion.record)]).toEqual([1, []])
  },
)

test('a trigger whose handler never ran is kept', async () => {
  const minion = await service('watch')
  await minion.call('state.sls_id', ['config', 'a'])
  expect(minion.restarts()).toBe(0)
  await minion.apply()
  expect(minion.restarts()).toBe(1)
})

test('a change that failed leaves no trigger', async () => {
  const minion = await service('onchanges', { change: 'touch config && false' })
  await minion.apply()
  await minion.apply()
  expect([minion.restarts(), readdirSync(minion.record)]).toEqual([0, []])
})

test('a dry run and an unchanged run write no record', async () => {
  const minion = await service('watch')
  await minion.apply({ test: true })
  writeFileSync(join(minion.folder, 'config'), '')
  await minion.apply()
  expect(existsSync(minion.record)).toBe(false)
})

test('state_remember_triggers turns it off', async () => {
  const minion = await service('watch', { config: { state_remember_triggers: false } })
  await minion.failOnce()
  await minion.apply()
  expect(minion.restarts()).toBe(0)
})
