import { expect, test } from 'vitest'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { CLUSTER_SECRET } from '../../scripts/fleet/redis.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { journalOf, json, proxyBefore, until } from '../support/fleet.ts'
import { health, Ledger, occurrences, outcome, run, statusOf, submit, succeeded } from '../support/jobs.ts'

const otherThan = (master: Master | undefined, masters: Master[]) => masters.find((each) => each !== master) as Master

test('a report whose master died reaches the next, also after the minion has restarted, and the job ran once', async () => {
  const { masters, minion, masterOf } = await startCluster()
  const ledger = new Ledger()
  const web = await minion('web').start()
  const first = masterOf(web) as Master
  const second = otherThan(first, masters)

  const moved = await submit(first, 'web', ledger.heldJob('moved'))
  await ledger.shows('moved')
  await first.stop('SIGKILL')
  ledger.release('moved')
  expect(await outcome(second, moved)).toEqual(succeeded('moved'))

  const spooled = await submit(second, 'web', ledger.heldJob('spooled'))
  await ledger.shows('spooled')
  await second.stop('SIGKILL')
  ledger.release('spooled')
  await until('the report to be spooled', () => journalOf(web).includes(`${spooled}.report`))
  await web.stop('SIGKILL')
  web.launch()
  await first.start()
  expect(await outcome(first, spooled)).toEqual(succeeded('spooled'))
  expect(ledger.entries).toEqual(['moved', 'spooled'])
})

test('a minion leaves a frozen master at its first missed deadline, and nothing runs twice when that wakes', async () => {
  const { masters, minion, masterOf } = await startCluster()
  const ledger = new Ledger()
  const web = await minion('web', masters, { heartbeat_interval: 1.5 }).start()
  const frozen = masterOf(web) as Master
  const other = otherThan(frozen, masters)
  await other.sees('web')
  const before = await submit(frozen, 'web', ledger.heldJob('before'))
  await ledger.shows('before')

  frozen.daemon?.child.kill('SIGSTOP')
  ledger.release('before')
  // With no --ttl: the job must outlast the move, although that takes longer than the master's timeout.
  const during = await other.brine('web', ...ledger.job('during'), '--out=json')
  expect(json(during)).toEqual({ web: 'during' })
  expect(await outcome(other, before)).toEqual(succeeded('before'))
  expect(masterOf(web)).toBe(other)
  // One heartbeat's wait and two of silence.
  expect(occurrences(web.log, 'did not answer')).toBe(1)
  expect(web.log).toContain(`${frozen.address} did not answer within 3 s`)

  frozen.daemon?.child.kill('SIGCONT')
  await until('the master to let go', async () => (await health(frozen)).minions.connected === 0)
  expect(await run(frozen, 'web', ...ledger.job('after'))).toEqual(succeeded('after'))
  expect(ledger.entries).toEqual(['before', 'during', 'after'])
  expect(web.log).not.toContain('cloned')
})

test('a minion that starts with every master down joins whichever comes up', async () => {
  const { masters, minion, masterOf } = await startCluster()
  await Promise.all(masters.map((master) => master.stop()))
  const web = minion('web')
  web.launch()
  await until('both masters to be tried', () => masters.every(({ port }) => web.log.includes(`:${port - 1} cannot be`)))
  await masters[1].start()
  await masters[1].sees('web')
  expect(masterOf(web)).toBe(masters[1])
  expect(await run(masters[1], 'web', 'test.ping')).toEqual(succeeded(true))
})

test('minions leave a master that is cut off from Redis, unless they have no other', async () => {
  const { masters, minion, masterOf, redis } = await startCluster()
  const [cutOff, other] = masters
  const proxy = await proxyBefore(redis.nodes[0].port)
  await Promise.all(masters.map((master) => master.stop()))
  await cutOff.configure({ redis_url: `redis://${proxy.address}`, cluster_secret: CLUSTER_SECRET }).start()
  const options = { heartbeat_interval: 2 }
  const [free, bound] = await Promise.all([
    minion('free', masters, options).start(),
    minion('bound', [cutOff], options).start(),
  ])
  await other.start()
  await other.sees('free', 'bound')

  proxy.refuse()
  const [moved, waiting] = [await submit(other, 'free', ['test.ping']), await submit(other, 'bound', ['test.ping'])]
  expect(await outcome(other, moved)).toEqual(succeeded(true))
  expect(masterOf(free)).toBe(other)
  expect((await bound.call('test.ping')).stderr).toContain("cannot reach its cluster's store")
  expect(await cutOff.run('manage.up')).toMatchObject({ status: 69, stderr: expect.stringContaining('unreachable') })
  expect(await statusOf(other, waiting)).toBe('queued')

  proxy.heal()
  expect(await outcome(other, waiting)).toEqual(succeeded(true))
  expect(occurrences(bound.log, 'signed in')).toBe(1)
})
