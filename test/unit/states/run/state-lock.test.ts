import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { scratch } from '../../../support/scratch.ts'
import { minionWith } from '../tree.ts'

/** A minion in the midst of a run, which ends on `finish`. */
async function busyMinion(config = {}) {
  const folder = scratch()
  const hold = `touch started; until test -f finish; do sleep 0.01; done; touch finished`
  const minion = minionWith(`hold: {cmd.run: [name: '${hold}', cwd: ${folder}, timeout: 20]}`, { config })
  const holder = await minion.context()
  const running = holder.call('state.apply', ['a'])
  await vi.waitUntil(() => existsSync(join(folder, 'started')), { timeout: 20_000 })
  const finish = () => {
    writeFileSync(join(folder, 'finish'), '')
    return running
  }
  const second = (named = {}) => minion.call('state.single', ['cmd.run', `test -f ${folder}/finished`], named)
  return { ...minion, jid: holder.agent.jid, finish, second }
}

test('a second run is refused, with the job that holds the lock', async () => {
  const minion = await busyMinion()
  const holder = expect.stringMatching(
    new RegExp(`^The function "state.apply" is running as PID .* with jid ${minion.jid}$`),
  )
  expect(await minion.second()).toMatchObject({ errors: [holder], retcode: 1 })
  expect((await minion.run('state.running')).plain).toEqual([holder])
  expect((await minion.run('state.show_sls', ['a'])).retcode).toBe(0)
  await minion.finish()
  expect((await minion.run('state.running')).plain).toEqual([])
  expect((await minion.second()).retcode).toBe(0)
})

test.each([
  [{ queue: true }, {}],
  [{}, { state_queue: true }],
])('it waits its turn with %j and the options %j', async (named, config) => {
  const minion = await busyMinion(config)
  const queued = minion.second(named)
  expect((await minion.second({ queue: false })).retcode).toBe(1)
  await minion.finish()
  expect((await queued).retcode).toBe(0)
})

test('concurrent does not wait', async () => {
  const minion = await busyMinion()
  expect((await minion.second({ concurrent: true })).results).toMatchObject([{ changes: { retcode: 1 } }])
  await minion.finish()
})

test('a run within a run does not wait for itself', async () => {
  const minion = minionWith('outer: {module.run: [state.apply: [b, queue: true]]}', {
    states: { 'b.sls': 'inner: test.nop' },
  })
  const { by, retcode } = await minion.apply()
  expect([retcode, Object.keys(by.outer.changes['state.apply'])]).toEqual([0, ['test_|-inner_|-inner_|-nop']])
})

test('the note of a holder that died means nothing', async () => {
  const minion = minionWith('x: test.nop')
  writeFileSync(join((await minion.context()).agent.dataDirectory, 'state.lock'), 'v1 state.apply 1 then 123\n')
  expect((await minion.run('state.running')).plain).toEqual([])
  expect((await minion.apply()).retcode).toBe(0)
})
