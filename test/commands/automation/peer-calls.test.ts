import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Dict } from '../../../shared/data/values/dict.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { history } from '../../support/jobs.ts'
import { overhear } from '../../support/leaks.ts'
import { signedIn } from '../../support/peer.ts'
import { ask, startSaltFleet } from '../../support/salt.ts'
import { scratch } from '../../support/scratch.ts'

const SECRET = 'marker-51c0ffee'
const PILLAR = { 'top.sls': 'base: {db: [db]}', 'db.sls': `password: ${SECRET}` }
const NO_ARGUMENTS = { positional: [], named: new Dict() }
const RUNNER = `
import { defineFunction, keywords } from 'brine-cm'
export const ami = defineFunction({
  name: 'who.ami', summary: '', effect: 'reads', params: { kwargs: keywords('') },
  run: ({ kwargs }) => ({ caller: kwargs.get('__pub_id'), password: 'from-the-runner', at: String(process.hrtime.bigint()) }),
})`

test('a minion runs on others only what peer grants, and the function is told who called', async () => {
  const peer = { 'web\\d': ['test.kwarg', 'publish.*', { db: ['test.echo'] }], we: ['cmd.run'] }
  const { master, minion } = await startFleet({ master: { peer }, minions: { web1: {}, db: {} } })
  const call = (id, ...words) => minion(id).call(...words, '--out=json')

  expect(json(await call('web1', 'publish.publish', '*', 'test.kwarg', 'arg=[a=1]')).local).toEqual({
    db: { a: 1, __pub_id: 'web1' },
    web1: { a: 1, __pub_id: 'web1' },
  })
  expect(json(await call('web1', 'publish.full_data', 'db', 'test.echo', 'hi')).local).toEqual({ db: { ret: 'hi' } })

  const refusals = [
    ['db', ['web1', 'test.kwarg'], 'peer does not let db run test.kwarg'],
    ['web1', ['db', 'cmd.run', 'true'], 'peer does not let web1 run cmd.run'],
    ['web1', ['*', 'test.echo', 'hi'], 'one on which peer does not let web1'],
    ['web1', ['db', 'publish.publish'], 'may not have another minion run'],
    ['web1', ['db', 'test.kwarg', 'arg=[__pub_id=db]'], 'only the master says which minion is calling'],
    ['web1', ['password:m*', 'test.kwarg', 'tgt_type=pillar'], 'may target by pillar'],
  ]
  for (const [id, words, reason] of refusals) {
    const ended = await call(id, 'publish.publish', ...words)
    expect([json(ended).local, ended.status]).toEqual([{}, 1])
    expect(ended.stderr).toContain(reason)
  }
  const published = (await history(master)).filter(({ user }) => user.startsWith('peer:'))
  expect(published.map(({ user, fun }) => `${user} ${fun}`).sort()).toEqual([
    'peer:web1 test.echo',
    'peer:web1 test.kwarg',
  ])

  const args = encodeArguments({ ...NO_ARGUMENTS, peer: 'web1' })
  await expect(
    master.client.ask('submit', { fun: 'test.kwarg', args, target: 'db', targetType: 'glob' }),
  ).rejects.toThrow('only the master says')
})

test('the caller gets real values, and nobody is shown them', async () => {
  const out = join(scratch(), 'out')
  const contents = `{{ salt['publish.publish']('db', 'pillar.get', 'password', timeout=60).db }} {{ salt['publish.runner']('who.ami').password }}`
  const { master } = await startFleet({
    master: { peer: { web: ['pillar.get'] }, peer_run: { web: ['who.ami'] } },
    pillar: PILLAR,
    states: { '_runners/who.mjs': RUNNER, 'copy.sls': `copy: {cmd.run: [name: "echo ${contents} | tee ${out}"]}` },
    minions: { web: {}, db: {} },
  })
  const events = await overhear(master)
  const { stdout } = await master.brine('web', 'state.apply', 'copy')
  expect(readFileSync(out, 'utf8')).toBe(`${SECRET} from-the-runner\n`)
  expect(stdout).toContain(`${MASK} ${MASK}`)
  expect(stdout + (await events()) + master.log).not.toMatch(/marker-|from-the-runner/)
})

test('a repeated request starts nothing, and only the caller reads the results', async () => {
  const { fleet } = await startFleet({
    master: { peer: { '*': ['test.ping'] }, peer_run: { web: ['who.*'] } },
    states: { '_runners/who.mjs': RUNNER },
    minions: { db: {} },
  })
  const [web, other] = [await signedIn(fleet.port, 'web'), await signedIn(fleet.port, 'other')]
  const call = { ticket: 'one', args: encodeArguments(NO_ARGUMENTS) }
  const job = { ...call, fun: 'test.ping', target: 'db', targetType: 'glob', timeoutMs: 60_000 }
  const { jid } = await web.ask('peerPublish', job)
  expect(await web.ask('peerPublish', job)).toEqual({ jid, minions: ['db'] })
  expect((await web.ask('peerResults', { jid, waitMs: 60_000 })).outcomes).toMatchObject([{ minion: 'db', retcode: 0 }])
  await expect(other.ask('peerResults', { jid })).rejects.toThrow('other is not waiting for a job')

  const run = { ...call, fun: 'who.ami' }
  const first = await web.ask('peerRun', run)
  expect(first.failed).toBe(false)
  expect(await web.ask('peerRun', run)).toEqual(first)
  expect(await web.ask('peerRun', { ...run, ticket: 'two' })).not.toEqual(first)
  await expect(other.ask('peerRun', run)).rejects.toThrow('peer_run does not let other run who.ami')
})

test('a minion that does not answer in time is left out, with a warning', async () => {
  const { minion } = await startFleet({ master: { peer: { web: ['test.ping'] } }, minions: { web: {}, db: {} } })
  await minion('db').stop()
  const ended = await minion('web').call('publish.publish', 'db', 'test.ping', 'timeout=0.2', '--out=json')
  expect(json(ended).local).toEqual({})
  expect(ended.stderr).toContain('no answer in time to test.ping from db')
})

test("Salt's requests for peer calls are answered under the same grants", async () => {
  const started = await startSaltFleet({
    master: { peer: { web: ['pillar.get'] }, peer_run: { web: ['who.ami'] } },
    pillar: PILLAR,
    states: { '_runners/who.mjs': RUNNER },
    minions: { db: {} },
  })
  const web = await started.join('web')
  expect(await ask(web, 'minion_pub', { fun: 'test.ping', arg: [], tgt: 'db', ret: '' })).toEqual({})
  const { jid } = await ask(web, 'minion_pub', {
    fun: 'pillar.get',
    arg: ['key=password'],
    tgt: 'db',
    ret: '',
    tmo: 60,
  })
  expect(await until('the result', async () => (await ask(web, 'pub_ret', { jid })).db)).toEqual({ ret: SECRET })
  expect(await ask(web, 'minion_runner', { fun: 'who.ami', arg: [] })).toMatchObject({ caller: 'web' })
  expect(await ask(web, 'minion_runner', { fun: 'manage.up', arg: [] })).toEqual({})

  const events = await overhear(started.master)
  await ask(web, '_minion_event', { tag: 'said', data: { text: `it is ${SECRET}` } })
  expect(await events()).toContain(`it is ${MASK}`)
})
