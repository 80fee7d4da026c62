import { expect, test } from 'vitest'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { identityOf } from '../../../shared/system/process/process-identity.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { gatedJob } from '../../support/gates.ts'

const FOUR = { a: {}, b: {}, c: {}, d: {} }
const jidIn = (text: string) => /\d{20}/.exec(text)?.[0] as string

async function statuses(master: Master, jid: string) {
  const { deliveries } = await master.client.ask('job', { jid })
  return deliveries.map(({ status, held }) => (held && status === 'queued' ? 'held' : status)).join(' ')
}

const becomes = (master: Master, jid: string, wanted: string) =>
  until(wanted, async () => (await statuses(master, jid)) === wanted)

test('a batch keeps to its window, and accounts for a minion that is offline and one that dies in the middle', async () => {
  const { master, minion } = await startFleet({ minions: { ...FOUR, e: {} } })
  const job = gatedJob()
  await minion('a').stop()
  const brine = master.command('brine', ['*', ...job.call, '-b', '2', '-t', '1', '--out=json', '--show-jid'])
  const jid = await until('the job id', () => jidIn(brine.stderr))

  await becomes(master, jid, 'expired running running held held')
  await job.reaches('b')
  await minion('b').stop('SIGKILL')
  await becomes(master, jid, 'expired running running running held')
  for (const id of 'cde') job.release(id)

  const ended = await brine.ended()
  expect(Object.keys(json(ended))).toEqual([...'abcde'])
  expect(ended.stderr).toMatch(
    /3 succeeded, 2 absent\n.*absent: a \(last seen .* ago; the job has expired\)\n.*absent: b .*it had started/,
  )
  expect(ended.status).toBe(3)
})

test('a rollout outlives its terminal and its master, stops at the first failure, and can be retried', async () => {
  const { master } = await startFleet({ minions: FOUR })
  const job = gatedJob()
  const brine = master.command('brine', ['*', ...job.call, '-b', '25%', '--failhard', '--show-jid'])
  await job.reaches('a')
  expect(await brine.kill('SIGINT')).toBe(130)
  const jid = jidIn(/jobs\.attach \d+/.exec((await brine.ended()).stderr)?.[0] ?? '')
  expect(json(await master.run('jobs.active', '--out=json'))[jid]).toMatchObject({ Running: ['a'], Queued: [...'bcd'] })

  await master.stop('SIGKILL')
  job.release('a')
  job.release('b', 2)
  await master.start()
  const attached = await master.run('jobs.attach', jid, '--out=json')
  expect(attached.status).toBe(1)
  expect(json(attached).d).toMatch(/Not started/)
  expect(attached.stderr).toMatch(/1 succeeded, 1 failed, 2 not started/)
  expect(job.started()).toEqual(['a', 'b'])

  for (const id of 'bcd') job.release(id)
  expect((await master.run('jobs.retry', jid)).status).toBe(0)
  expect([...'abcd'].map((id) => job.pidsOf(id).length)).toEqual([1, 2, 1, 1])
  const listed = async (...filter: string[]) =>
    Object.keys(json(await master.run('jobs.list_jobs', ...filter, '--out=json')))
  expect([await listed('status=failed', 'start_time=1h'), await listed('minion=a')]).toEqual([[jid], [jid]])
})

test('canaries go first; a subset and a preview pick from the target', async () => {
  const { master } = await startFleet({ minions: { a: {}, b: {}, c: { grains: { tier: 'test' } } } })
  const job = gatedJob()
  const jid = jidIn((await master.brine('*', ...job.call, '--canary', 'G@tier:test', '--async')).stdout)
  await becomes(master, jid, 'held held running')
  job.release('c', 1)
  await becomes(master, jid, 'cancelled cancelled failed')

  expect(json(await master.brine('-C', 'not b', '--preview-target', '--out=json'))).toEqual(['a', 'c'])
  expect((await master.brine('-L', 'a,z', '--preview-target')).stderr).toBe("No minion 'z' has an accepted key.\n")
  expect(Object.keys(json(await master.brine('*', 'test.ping', '--subset', '2', '--out=json')))).toHaveLength(2)
  for (const flags of [['--failhard'], ['--canary=1', '--max-failures=1'], ['--canary=101%'], ['--batch=0%']])
    expect((await master.brine('*', 'test.ping', ...flags)).status, flags.join(' ')).toBe(64)
})

test("cancelling ends a job's whole process tree, also on a minion that was away and has restarted", async () => {
  const { master, minion } = await startFleet({ minions: { a: {}, b: {}, c: {} } })
  const job = gatedJob()
  await minion('c').stop()
  // A timeout puts the command in a session of its own, and the trap makes it deaf to SIGTERM.
  const stubborn = ['cmd.run', `trap '' TERM; ${job.script}`, 'template=jinja', 'timeout=600']
  const jid = jidIn((await master.brine('*', ...stubborn, '--async', '--ttl=600')).stdout)
  await Promise.all([job.reaches('a'), job.reaches('b')])
  await minion('b').stop('SIGKILL')

  expect(json(await master.run('jobs.cancel', jid, '--out=json'))).toEqual({
    'not started': ['c'],
    stopping: ['a', 'b'],
  })
  await Promise.all([minion('b').start(), minion('c').start()])
  await becomes(master, jid, 'cancelled cancelled cancelled')
  await until('the commands to end', () =>
    [...job.pidsOf('a'), ...job.pidsOf('b')].every((pid) => identityOf(pid) === undefined),
  )
  expect(job.started()).toEqual(['a', 'b'])
})

test('saltutil lists and kills running jobs', async () => {
  const { master } = await startFleet({ minions: { a: {} } })
  const job = gatedJob()
  const jid = jidIn((await master.brine('a', ...job.call, '--async')).stdout)
  await job.reaches('a')
  expect(json(await master.brine('a', 'saltutil.running', '--out=json')).a).toMatchObject([{ jid, fun: 'cmd.run' }])
  expect(json(await master.brine('a', 'saltutil.kill_job', jid, '--out=json')).a).toMatch(/^Signal 9 sent/)
  await becomes(master, jid, 'interrupted')
  expect(identityOf(job.pidsOf('a')[0])).toBeUndefined()
})

test('a subset includes its canaries, which go first, and a canary without a key stops the job', async () => {
  const { master } = await startFleet({ minions: { a: {}, z: {} } })
  // Connected minions are picked first, so chance alone would never pick this canary.
  await master.client.ask('addKey', { id: 'canary', state: 'accepted', publicKey: new Uint8Array(32) })
  const missed = await master.brine('*', 'test.ping', '--subset', '2', '--canary', 'canary', '-t', '0.2')
  expect(missed.stderr).toMatch(/1 absent, 1 not started/)

  const only = await master.brine('*', 'test.ping', '--subset', '1', '--canary', 'z', '--out=json')
  expect([json(only), only.status]).toEqual([{ z: true }, 0])
  expect((await master.brine('*', 'test.ping', '--canary', 'L@a,typo')).stderr).toMatch(
    /canary typo has no accepted key/,
  )
})
