import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { decodeArguments, encodeArguments } from '../../../shared/protocol/job.ts'
import { json, until } from '../../support/fleet.ts'
import { history, outcome, run, statusOf, submit, succeeded } from '../../support/jobs.ts'
import { ask, collectEvents, presentIds, startSaltFleet } from '../../support/salt.ts'
import { writeFiles } from '../../support/scratch.ts'

const MASK = '**********'
const never = () => new Promise<never>(() => {})

test('a job waits for its minion, is published once across a crash, and says so when it is lost', async () => {
  const { master, join } = await startSaltFleet({ master: { gather_job_timeout: 0.3 } })
  ;(await join('web')).close()
  await until('its absence', async () => (await presentIds(master)).length === 0)
  const waiting = await submit(master, 'web', ['test.echo', 'waited'])
  expect(await statusOf(master, waiting)).toBe('queued')
  const finish = []
  const web = await join('web', { run: () => new Promise((resolve) => finish.push(resolve)) })
  expect(await outcome(master, waiting)).toEqual(succeeded('waited'))

  const [kept, lost] = [await submit(master, 'web', ['slow.kept']), await submit(master, 'web', ['slow.lost'])]
  await until('both to start', () => finish.length === 2)
  await master.stop('SIGKILL')
  web.running.delete(lost)
  web.forgetJobIds()
  await master.start()
  expect(await outcome(master, lost)).toEqual({ status: 'interrupted', value: expect.stringContaining('is unknown') })
  expect(await statusOf(master, kept)).toBe('running')
  finish[0]({ value: 'done', retcode: 0 })
  expect(await outcome(master, kept)).toEqual(succeeded('done'))
  expect(web.ran).toEqual(['test.echo', 'slow.kept', 'slow.lost'])
  expect(web.counts.signIns).toBe(1)

  await ask(web, '_return', { jid: lost, fun: 'slow.lost', return: 'late' })
  const [late] = await history(master)
  expect([late.user, await outcome(master, late.jid)]).toEqual(['minion:web', succeeded('late')])
})

test('a job is cancelled, and one that a Salt minion would misread is not sent', async () => {
  const { master, join } = await startSaltFleet()
  const web = await join('web', { run: never })
  const jid = await submit(master, 'web', ['test.sleep', '1000'])
  await until('it to start', () => web.running.has(jid))
  await master.client.ask('cancel', { jid })
  expect((await outcome(master, jid)).status).toBe('cancelled')
  expect(web.running.has(jid)).toBe(false)

  const args = encodeArguments({ positional: ['CC=gcc make'], named: new Dict() })
  const misread = await master.client.ask('submit', { target: 'web', targetType: 'glob', fun: 'cmd.run', args })
  expect(await outcome(master, misread.jid)).toEqual({ status: 'failed', value: expect.stringContaining('not sent') })
  expect(web.ran).toEqual(['test.sleep'])
  expect(await history(master)).toHaveLength(2)
})

test("a minion's own runs enter the history, and its highstate is how it stands", async () => {
  const { master, join } = await startSaltFleet()
  const web = await join('web')
  async function report(fields) {
    await ask(web, '_return', { jid: 'req', fun: 'state.apply', return: {}, ...fields })
    const [job] = await history(master)
    const { positional, named } = decodeArguments(job.args)
    const [standing] = await master.client.ask('latestHighstates', {})
    return [job.user, await statusOf(master, job.jid), positional, [...named], standing?.jid === job.jid]
  }
  const dry = [['test', true]]
  expect(await report({ fun_args: ['test=True'], retcode: 2 })).toEqual(['minion:web', 'failed', [], dry, true])
  expect(await report({ fun_args: ['site'] })).toEqual(['minion:web', 'succeeded', ['site'], [], false])
  const scheduled = { schedule: 'hourly', fun_args: [{ test: true }], success: true }
  expect(await report(scheduled)).toEqual(['minion:web', 'succeeded', [], dry, true])
  expect(await report({ ...scheduled, success: false })).toEqual(['minion:web', 'failed', [], dry, true])
  await ask(web, '_return', { jid: 'nocache', fun: 'test.ping', return: true })
  expect(await history(master)).toHaveLength(4)
})

test('results and events are masked with the pillar that was served, also after it has changed', async () => {
  const { fleet, master, join } = await startSaltFleet({
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'db: {password: first-hunter2, host: here}' },
  })
  const padding = randomBytes(200_000).toString('hex')
  const web = await join('web', { run: () => ({ value: [padding, 'first-hunter2 second-hunter2'], retcode: 0 }) })
  // It has asked for no pillar, like one that has come over from salt-master.
  expect(await run(master, 'web', 'test.echo', 'is first-hunter2')).toEqual(succeeded(`is ${MASK}`))
  writeFiles(fleet.pillar, { 'db.sls': 'db: {password: second-hunter2, host: here}' })
  expect(
    await ask(web, '_pillar', { grains: { kernel: 'Linux' }, pillar_override: { db: { host: 'there' } } }),
  ).toEqual({
    db: { password: 'second-hunter2', host: 'there' },
  })
  await master.stop()
  await master.start()
  expect(await run(master, 'web', 'large.report')).toEqual(succeeded([padding, `${MASK} ${MASK}`]))
  const forProgram = await master.brine('web', 'test.echo', 'second-hunter2', '--out=json')
  expect(json(forProgram)).toEqual({ web: 'second-hunter2' })

  const events = await collectEvents(master, 'site/*', 'salt/beacon/*')
  await ask(web, '_pillar', { grains: { kernel: 'Linux' }, pillar_override: { password: 'given-hunter2' } })
  await ask(web, '_minion_event', { tag: 'site/done', data: { said: ['second-hunter2', 'given-hunter2'] } })
  await ask(web, '_minion_event', { events: [{ tag: 'salt/beacon/web/load/', data: { token: 'abcdefgh', '1m': 3 } }] })
  await until('both events', () => events.length === 2)
  expect(events.map(({ data }) => data)).toMatchObject([
    { data: { said: [MASK, MASK] } },
    { id: 'web', token: MASK, '1m': 3 },
  ])
})

test('files are served by path, and a state job stays within one revision', async () => {
  const big = randomBytes(600_000)
  const { fleet, master, join, simulated } = await startSaltFleet({ states: { 'a/big': big, 'b/c': '', 'b/d': 'one' } })
  const web = await join('web', { run: never })
  expect(await ask(web, '_file_list', { saltenv: 'base', prefix: '/a/' })).toEqual(['a/big'])
  expect(await ask(web, '_file_hash', { path: '../states/a/big' })).toBe('')
  expect(await ask(web, '_file_hash', { path: `${fleet.states}/a/big` })).toBe('')
  expect(await ask(web, '_file_hash_and_stat', { path: 'a/big', saltenv: 2024 })).toEqual(['', null])
  expect(await ask(web, '_serve_file', { path: 'b//c', loc: 0 })).toEqual({ data: '', dest: 'b/c' })
  expect((await web.download('a/big')).equals(big)).toBe(true)

  /** Another process of the same minion, with a connection of its own. */
  const connection = () => Object.assign(simulated('web'), { keys: web.keys })
  const jid = await submit(master, 'web', ['state.apply'])
  await until('it to start', () => web.running.has(jid))
  expect(String(await connection().download('b/d'))).toBe('one')
  writeFiles(fleet.states, { 'b/d': 'two', 'b/e': 'new', 'a/big': randomBytes(600_000) })
  expect(String(await connection().download('b/d'))).toBe('one')
  expect(await ask(connection(), '_file_list', { prefix: 'b' })).toEqual(['b/c', 'b/d'])
  await expect(connection().download('a/big')).rejects.toThrow(/failed/)
  await web.request('_return', { jid, fun: 'state.apply', return: fromPlain({}) })
  expect(String(await connection().download('b/d'))).toBe('two')
})
