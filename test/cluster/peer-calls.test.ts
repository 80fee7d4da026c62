import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster-fleet.ts'
import { json } from '../support/fleet.ts'

test('a minion of one master calls a minion of another, and a runner', async () => {
  const { masters, minion } = await startCluster({
    master: { peer: { web: ['test.kwarg'] }, peer_run: { web: ['manage.up'] } },
  })
  const [web] = await Promise.all([minion('web', [masters[0]]).start(), minion('db', [masters[1]]).start()])
  await masters[0].sees('web', 'db')
  const published = await web.call('publish.publish', 'db', 'test.kwarg', 'timeout=60', '--out=json')
  expect(json(published).local).toEqual({ db: { __pub_id: 'web' } })
  expect(json(await web.call('publish.runner', 'manage.up', '--out=json')).local).toEqual(['db', 'web'])
})
