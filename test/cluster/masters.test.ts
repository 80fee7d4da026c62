import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { STREAM_KEY } from '../../master/cluster/peers/peer-stream.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { fire, listen } from '../commands/automation/listener.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { json, until } from '../support/fleet.ts'
import { health, Ledger, outcome, outcomes, run, statusOf, submit, succeeded } from '../support/jobs.ts'

const keysOn = async (master: Master) => (await master.client.ask('keys', {})).keys

async function moveKey(master: Master, id: string, to: 'accepted' | 'deleted') {
  const key = await until(`the key of ${id}`, async () => (await keysOn(master)).find((each) => each.id === id))
  expect(await master.client.ask('moveKeys', { keys: [key], to })).toHaveLength(1)
}

test('a job goes through any master to the minions of all, and is followed, watched and cancelled from any', async () => {
  const { masters, minion } = await startCluster()
  const [a, b] = masters
  const ledger = new Ledger()
  const [web, db] = await Promise.all([
    minion('web', [a], { grains: { role: 'web' } }).start(),
    minion('db', [b], { grains: { role: 'db' } }).start(),
  ])
  await Promise.all(masters.map((master) => master.sees('web', 'db')))

  expect(json(await a.brine('*', 'test.ping', '--out=json', '--static'))).toEqual({ web: true, db: true })
  expect(json(await b.brine('-G', 'role:web', 'test.ping', '--out=json'))).toEqual({ web: true })
  expect(json(await b.run('manage.up', 'timeout=30', '--out=json'))).toEqual(['db', 'web'])
  const large = 'x'.repeat(100_000)
  expect(await run(a, 'db', 'test.echo', large)).toEqual(succeeded(large))

  const held = await submit(a, 'db', ledger.heldJob('held', 'echo tick; sleep 0.05'))
  const following = outcome(a, held)
  for await (const { output } of a.client.stream('progress', { jid: held }))
    if (output.some(({ minion, text }) => minion === 'db' && text.includes('tick'))) break
  expect(await a.client.ask('cancel', { jid: held })).toEqual({ withdrawn: [], stopping: ['db'] })
  expect((await following).status).toBe('cancelled')

  // Both jobs are overdue, and every master sweeps. Only the minion that is connected nowhere loses its own.
  await web.stop()
  db.daemon?.child.kill('SIGSTOP')
  const [kept, lost] = [await submit(a, 'db', ledger.job('kept'), 1), await submit(b, 'web', ledger.job('lost'), 1)]
  await until('the job to expire', async () => (await statusOf(a, lost)) === 'expired')
  expect(await statusOf(a, kept)).toBe('queued')
  db.daemon?.child.kill('SIGCONT')
  expect(await outcome(a, kept)).toEqual(succeeded('kept'))
  expect(json(await b.run('manage.down', 'timeout=30', '--out=json'))).toEqual(['web'])
  expect(ledger.entries).toEqual(['held', 'kept'])
})

test('what is put in the mine through one master is read at once through another', async () => {
  const { masters, minion } = await startCluster()
  const [a, b] = masters
  await Promise.all([minion('web', [a]).start(), minion('db', [b]).start()])
  for (const note of ['one', 'two']) {
    await run(a, 'web', 'mine.send', 'test.echo', note)
    expect(await run(b, 'db', 'mine.get', 'web', 'test.echo')).toEqual(succeeded({ web: note }))
  }
})

test("every master's listeners hear the whole cluster's events once, and none acts as a peer message", async () => {
  const { masters, minion, redis } = await startCluster({ master: { presence_events: true } })
  const [a, b] = masters
  const [onA, onB] = await Promise.all(masters.map((master) => listen(master, 'salt/job/*', 'app/*', 'key')))
  const presence = await listen(a, 'salt/presence/change')
  const web = await minion('web', [b]).start()
  await a.sees('web')

  const jid = await submit(a, 'web', ['test.echo', 'swordfish'])
  await outcomes(a, jid)
  await Promise.all([onA.first(2), onB.first(2)])
  expect((await web.call('event.send', 'key', 'id=web', 'revoked=True')).status).toBe(0)
  await fire(b, 'app/last')
  for (const { heard } of [onA, onB]) {
    await until('the last event', () => heard.at(-1)?.tag === 'app/last')
    const tags = heard.map(({ tag }) => tag).filter((tag) => !tag.startsWith('salt/job/') || tag.includes(jid))
    expect(tags).toEqual([`salt/job/${jid}/new`, `salt/job/${jid}/ret/web`, 'key', 'app/last'])
    expect(heard[1].data).toMatchObject({ id: 'web', fun: 'test.echo', return: 'swordfish', success: true })
  }
  expect(web.log.match(/signed in/g)).toHaveLength(1)
  expect(JSON.stringify(await redis.nodes[0].call('XRANGE', STREAM_KEY, '-', '+'))).not.toMatch(/swordfish|app\/last/)

  await presence.first(1)
  await web.stop()
  expect((await presence.first(2)).map(({ data }) => data)).toMatchObject([{ new: ['web'] }, { lost: ['web'] }])
})

test('a key is accepted, guarded against a clone and deleted through any master', async () => {
  const { masters, minion } = await startCluster({ master: { auto_accept: false } })
  const [a, b] = masters
  // Without word from the other master, it would wait for longer than this test does.
  const web = minion('web', [b], { acceptance_wait_time: 600 })
  await web.launch().logs(/has not accepted/)
  await moveKey(a, 'web', 'accepted')
  await a.sees('web')

  const clone = minion('clone', [a], { id: 'web' })
  cpSync(join(web.folder, 'etc'), join(clone.folder, 'etc'), { recursive: true })
  await clone.launch().logs(/another running minion has the id 'web'/)
  expect((await health(a)).clones).toEqual(['web'])
  await clone.stop()

  await moveKey(a, 'web', 'deleted')
  await until('the minion to be cut off', () => /web disconnected: its key is no longer accepted/.test(b.log))

  // With its own master stopped, brine-key goes to the store, and the other master must still hear.
  await until('the key to be offered again', async () => (await keysOn(a)).length === 1)
  await a.stop()
  expect((await a.key('-y', '-a', 'web')).status).toBe(0)
  await b.sees('web')
})

test('a master that missed peer messages catches up from the store', async () => {
  const { masters, minion, redis } = await startCluster({ master: { auto_accept: false } })
  const [a, b] = masters
  for (const id of ['web', 'gone']) minion(id, [b]).launch()
  for (const id of ['web', 'gone']) await moveKey(a, id, 'accepted')
  await a.sees('web', 'gone')

  b.daemon?.child.kill('SIGSTOP')
  // Its read that was under way is answered with this, and it asks for no more.
  await fire(a, 'first')
  await moveKey(a, 'gone', 'deleted')
  const args = encodeArguments({ positional: ['missed'], named: new Dict() })
  const order = { target: 'web', targetType: 'glob', fun: 'test.echo', args, ttlMs: 3600_000 } as const
  const { jid = '' } = await a.client.ask('submit', order)
  await fire(a, 'last')
  await redis.nodes[0].call('XTRIM', STREAM_KEY, 'MAXLEN', 0)
  b.daemon?.child.kill('SIGCONT')

  expect(await outcome(a, jid)).toEqual(succeeded('missed'))
  await until('the minion to be cut off', () => /gone disconnected: its key is no longer accepted/.test(b.log))
})

test('a pillar refresh through one master is seen by targeting on another', async () => {
  const ledger = new Ledger()
  const count = `${ledger.write('render')}; wc -l < ${ledger.folder}/ledger`
  const { masters, minion } = await startCluster({
    master: { pillar_cache: true },
    pillar: { 'top.sls': "base: {'*': [n]}", 'n.sls': `n: {{ salt['cmd.run']('${count}', python_shell=True) }}` },
  })
  const [a, b] = masters
  await minion('web', [b]).start()
  await a.sees('web')
  const matching = async (target: string) => (await a.client.ask('minions', { target, targetType: 'pillar' })).minions
  expect(await matching('n:1')).toHaveLength(1)
  expect(await matching('n:1')).toHaveLength(1)
  expect((await run(a, 'web', 'saltutil.refresh_pillar')).status).toBe('succeeded')
  expect(await matching('n:1')).toHaveLength(0)
})
