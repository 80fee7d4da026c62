import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster-fleet.ts'
import { json } from '../support/fleet.ts'
import { commitsOfJob, release, releasesIn, repository, servingReleases } from '../support/git.ts'
import { outcome, submit } from '../support/jobs.ts'

test('an update reaches every master, and one that was away serves a job from commits that it never fetched', async () => {
  const site = repository(release('r1'))
  const { masters, minion } = await startCluster({ master: servingReleases(site.url) })
  const [a, b] = masters
  const web1 = await minion('web1', [b]).start()
  await a.sees('web1')

  const second = site.commit(release('r2'))
  expect(json(await a.run('fileserver.update', '--out=json'))).toBe(true)
  expect(JSON.stringify(await b.client.ask('gitSnapshot', {}))).toContain(second)

  await Promise.all([web1.stop(), b.stop()])
  const third = site.commit(release('r3'))
  await a.run('fileserver.update')
  const jid = await submit(a, 'web1', ['state.apply'])
  site.commit(release('r4'), 'master', null)
  await b.start()
  await web1.start()
  expect(releasesIn(await outcome(a, jid))).toEqual(['r3'])
  expect(await commitsOfJob(b, jid)).toEqual([[`pillar ${third}`, `states ${third}`]])
})
