// The first release took any job that looked like a highstate for the minion's last, and its minions do not say.
import { join } from 'node:path'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { Fleet, type Master } from '../../scripts/fleet/fleet.ts'
import { json, QUICK, until } from '../support/fleet.ts'
import { history, run } from '../support/jobs.ts'
import { startRedis } from '../support/redis.ts'
import { buildRelease, RELEASE_BUILD_LIMIT_MS, RELEASES } from '../support/releases.ts'
import { scratch, writeFiles } from '../support/scratch.ts'

const old: { dist?: string } = {}
beforeAll(async () => {
  old.dist = join(await buildRelease(RELEASES[0]), 'dist')
}, RELEASE_BUILD_LIMIT_MS)

const drift = async (master: Master) => json(await master.run('drift.report', '--out=json'))

async function oldFleet(store: string) {
  const settings = store === 'Redis' ? (await startRedis()).settings : {}
  const fleet = await Fleet.create(scratch(), { auto_accept: true, ...settings })
  onTestFinished(() => fleet.destroy())
  writeFiles(fleet.states, { 'top.sls': "base: {'*': [site]}", 'site.sls': 'fine: test.succeed_without_changes' })
  await fleet.master.start(old)
  await fleet.addMinion('web1', QUICK).start(old)
  return fleet
}

async function runOwnHighstateThenOthers(master: Master) {
  const calls = ['apply', 'apply tset=True', 'apply saltenv=feature', 'disable highstate', 'apply', 'enable highstate']
  for (const call of calls) await run(master, 'web1', ...`state.${call}`.split(' '))
}

test.for(['SQLite', 'Redis'])('its %s store and its minion give the right standing', async (store) => {
  const { master, states } = await oldFleet(store)
  await runOwnHighstateThenOthers(master)
  await master.stop()
  await master.configure({ keep_jobs_seconds: 2 }).start()
  expect(await drift(master)).toMatchObject({ converged: ['web1'] })
  await until('the history to be dropped', async () => (await history(master)).length === 0)
  expect(await drift(master)).toMatchObject({ converged: ['web1'] })

  await master.configure({ keep_jobs_seconds: undefined }).stop()
  await master.start()
  writeFiles(states, { 'site.sls': 'bad: test.fail_without_changes' })
  await runOwnHighstateThenOthers(master)
  expect((await drift(master)).drifted).toEqual({ 'test.fail_without_changes bad': { failed: ['web1'] } })
})

test('a cluster is upgraded one master at a time, and can be backed up before any is', async () => {
  const fleet = await oldFleet('Redis')
  const [earlier, upgraded] = await fleet.masters(2)
  await runOwnHighstateThenOthers(earlier)
  const backup = join(fleet.folder, 'backup')
  expect((await upgraded.run('store.backup', backup)).status).toBe(0)

  await upgraded.start()
  writeFiles(fleet.states, { 'site.sls': '{{ broken' })
  await runOwnHighstateThenOthers(earlier)
  await until('the new standing', async () => (await drift(upgraded))['did not run'].length === 1)
  await Promise.all([earlier.stop(), upgraded.stop()])

  upgraded.configure({ ...(await startRedis()).settings })
  expect((await upgraded.run('cluster.recover', `backup=${backup}`)).status).toBe(0)
  expect(await drift(await upgraded.start())).toMatchObject({ converged: ['web1'] })
})
