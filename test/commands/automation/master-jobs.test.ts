import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Journal } from '../../../master/automation/journal.ts'
import { Shutdown } from '../../../master/automation/shutdown.ts'
import { RepeatableClient } from '../../../master/control/client/repeatable-client.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'
import { fire, listen } from './listener.ts'

/** Steps that note their starts in a file, and may wait for a gate. */
function steps() {
  const folder = scratch()
  const notes = join(folder, 'notes')
  const command = (name: string, gate?: string) =>
    `echo ${name} >> ${notes}${gate ? `; timeout 60 sh -c 'until [ -e ${folder}/${gate} ]; do sleep 0.05; done'` : ''}`
  const started = () => (existsSync(notes) ? readFileSync(notes, 'utf8').trimEnd().split('\n') : [])
  return {
    started,
    onMinion: (id: string, name = id, gate?: string) =>
      `${id}: {salt.function: [name: cmd.run, tgt: web1, timeout: 60, arg: ["${command(name, gate)}"]]}\n`,
    onMaster: (id: string, gate?: string) => `${id}: {cmd.run: [name: "${command(id, gate)}"]}\n`,
    reaches: (name: string) => until(`the step ${name}`, () => started().includes(name)),
    open: (gate: string) => writeFileSync(join(folder, gate), ''),
  }
}

const resultsIn = (ended) =>
  Object.values(Object.values(json(ended).data)[0]).map(({ __id__, result }) => [__id__, result])

test('an orchestration outlives its terminal and its master, renders once, and repeats no step', async () => {
  const { started, onMinion, onMaster, reaches, open } = steps()
  const { master } = await startFleet({
    minions: { web1: { random_reauth_delay: 0.1 } },
    states: {
      'deploy.sls': [
        "{% do salt['event.send']('rendered') %}",
        onMaster('local'),
        onMinion('first', 'same'),
        'inner: {salt.runner: [name: state.orch, mods: inner]}\n',
        onMinion('second', 'same'),
        onMaster('cut', 'never'),
        'last: {test.succeed_with_changes: [onchanges: [local]]}\n',
      ].join(''),
      'inner.sls': onMinion('before') + onMinion('slow', 'slow', 'gate'),
    },
  })
  const terminal = master.command('brine-run', ['state.orch', 'deploy'])
  await reaches('slow')
  terminal.child.kill('SIGINT')
  const [, jid] = /jobs.attach (\d+)/.exec((await terminal.ended()).stderr)
  await master.stop('SIGKILL')
  await master.start()
  open('gate')
  await reaches('cut')
  await master.stop('SIGKILL')
  open('never')
  await master.start()

  const ended = await master.run('jobs.attach', jid, '--out=json')
  expect(ended.status).toBe(1)
  expect(resultsIn(ended)).toEqual([
    ['local', true],
    ['first', true],
    ['inner', true],
    ['second', true],
    ['cut', false],
    ['last', true],
  ])
  expect(ended.stdout).toContain('The master stopped while this state ran')
  expect(started()).toEqual(['local', 'same', 'before', 'slow', 'same', 'cut'])

  const job = json(await master.run('jobs.list_job', jid, '--out=json'))
  expect(job).toMatchObject({ Function: 'runner.state.orch', Arguments: ['deploy'] })
  expect(Object.values(job.Children)).toMatchObject(
    Array(4).fill({ Function: 'cmd.run', Parent: jid, Status: { succeeded: 1 } }),
  )
  await fire(master, 'rendered-end')
  const { stdout } = await master.run('state.event', `rendered.*|salt/run/${jid}/.*`, 'since=1h', 'count=4')
  expect(stdout.match(/^\S+/gm)).toEqual([`salt/run/${jid}/new`, 'rendered', `salt/run/${jid}/ret`, 'rendered-end'])
  await until(
    'the journal to go',
    async () => (await master.client.ask('records', { collection: 'job-journals-v1', limit: 1 })).length === 0,
  )
})

test('a resumed orchestration does not count again the event that an earlier wait counted', async () => {
  const wait = (id: string) => `${id}: {salt.wait_for_event: [name: up, id_list: [a], timeout: 60]}\n`
  const { master } = await startFleet({
    states: {
      'waits.sls': `${wait('first')}tell: {salt.runner: [name: event.send, tag: between]}\n${wait('second').replace('60', '3')}`,
    },
  })
  const [begun, between] = [await listen(master, 'salt/run/*/new'), await listen(master, 'between')]
  const { jid } = json(await master.run('--async', 'state.orch', 'waits', '--out=json'))
  await begun.first(1)
  await fire(master, 'up', { id: 'a' })
  await between.first(1)
  await master.stop('SIGKILL')
  await master.start()
  expect(resultsIn(await master.run('jobs.attach', jid, '--out=json'))).toEqual([
    ['first', true],
    ['tell', true],
    ['second', false],
  ])
})

test('jobs.cancel stops an orchestration and its jobs', async () => {
  const { started, onMinion, onMaster, reaches } = steps()
  const { master } = await startFleet({
    minions: { web1: {} },
    states: { 'deploy.sls': onMinion('slow', 'slow', 'never') + onMaster('local') + onMinion('next') },
  })
  const { jid } = json(await master.run('--async', 'state.orch', 'deploy', '--out=json'))
  await reaches('slow')
  expect(Object.keys(json(await master.run('jobs.active', '--out=json')))).toContain(jid)
  await master.run('jobs.cancel', jid)
  expect((await master.run('jobs.attach', jid)).status).toBe(3)
  const job = json(await master.run('jobs.list_job', jid, '--out=json'))
  expect([Object.values(job.Status), Object.values(job.Children)]).toMatchObject([
    ['cancelled'],
    [{ Status: { cancelled: 1 } }],
  ])
  expect(started()).toEqual(['slow'])
})

test('--async takes any runner that needs no terminal, and the history has its result', async () => {
  const { master } = await startFleet({ master: { id: 'boss' } })
  const [, jid] = /job ID: (\d+)/.exec((await master.run('--async', 'test.arg', '1', 'a=b')).stdout)
  expect(json(await master.run('jobs.attach', jid, '--out=json'))).toEqual({ args: [1], kwargs: { a: 'b' } })
  expect(json(await master.run('jobs.lookup_jid', jid, '--out=json'))).toMatchObject({
    boss: { fun: 'runner.test.arg', success: true, return: { args: [1] } },
  })
  for (const [call, message] of [
    [['state.event'], 'cannot run in the background'],
    [['event.send'], "'tag'"],
  ] as const)
    expect(await master.run('--async', ...call)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) })
})

test('a result that is too large to store fails its job', async () => {
  const { master } = await startFleet({
    states: {
      '_runners/big.mjs': `
import { randomBytes } from 'node:crypto'
import { defineFunction } from 'brine-cm'
export const result = defineFunction({ name: 'big.result', params: {}, run: () => randomBytes(33 * 2 ** 20) })`,
    },
  })
  const { jid } = json(await master.run('--async', 'big.result', '--out=json'))
  expect(await master.run('jobs.attach', jid)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('the job ended as succeeded, but its result cannot be kept'),
  })
})

test('an attempt that wakes after another has ended the job starts no step', async () => {
  const { master } = await startFleet()
  const { jid } = json(await master.run('--async', 'test.arg', '--out=json'))
  await master.run('jobs.attach', jid)
  const attempt = { key: jid, matchBy: 'order', signal: new AbortController().signal } as const
  const client = new RepeatableClient(loadMasterConfig(master.folder).paths, attempt)
  const journal = new Journal(jid, master.client, client, new Secrets([]), new Shutdown())
  const step = journal.step({ name: 'late', matchBy: 'order', run: async () => 'ran', interrupted: 'interrupted' })
  await expect(step).rejects.toThrow('the job has already ended')
})
