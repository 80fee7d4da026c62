import { expect, test } from 'vitest'
import { json, startFleet } from '../support/fleet.ts'
import { historyCases } from '../support/history-cases.ts'
import { statusOf, submit } from '../support/jobs.ts'
import { startRedis } from '../support/redis.ts'

historyCases({
  settings: async () => (await startRedis()).settings,
  restore: (backup) => ['cluster.recover', `backup=${backup}`],
})

test('a migration, either way, cancels and lists what had not started', async () => {
  const [{ master, minion }, redis] = await Promise.all([startFleet({ minions: { web1: {} } }), startRedis()])
  const noCluster = Object.fromEntries(Object.keys(redis.settings).map((name) => [name, undefined]))
  await minion('web1').stop()
  for (const [to, settings] of Object.entries({ redis: redis.settings, sqlite: noCluster })) {
    const jid = await submit(master, 'web1', ['test.ping'])
    await master.stop()
    const migrated = await master.configure(redis.settings).run('store.migrate', `to=${to}`, '--out=json')
    expect(json(migrated).cancelled).toEqual({ [jid]: { function: 'test.ping', minions: ['web1'] } })
    await master.configure(settings).start()
    expect(await statusOf(master, jid)).toBe('cancelled')
  }
})
