import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'
import { fire, listen } from './listener.ts'

/** The exit status, and each state's result by its ID. */
async function orchestrate(master: Master, ...args: string[]) {
  const ended = await master.run('state.orch', ...args, '--out=json')
  const results = Object.values<ReturnType<typeof JSON.parse>>(json(ended).data.boss)
  return { status: ended.status, ...Object.fromEntries(results.map((result) => [result.__id__, result])) }
}

const master = { id: 'boss', timeout: 0.2 }

test('an orchestration directs minions, and its dry run sends only dry runs', async () => {
  const out = scratch()
  const { master: boss } = await startFleet({
    master,
    minions: { web1: {}, web2: {} },
    pillar: { 'top.sls': 'base: {boss: [own]}', 'own.sls': 'word: hello' },
    states: {
      'app.sls': `${out}/{{ grains.id }}: {file.managed: [contents: v{{ pillar.version }}]}`,
      'deploy.sls': `
apps:
  salt.state:
    - tgt: [web1, web2]
    - sls: [app]
    - batch: 50%
    - test: False
    - pillar: {version: {{ pillar.version }}}
note:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['echo {{ pillar.word }} | tee -a log', cwd=${out}]
    - onchanges: [salt: apps]
local:
  salt.runner:
    - name: test.arg
    - arg: [1]
    - up: {{ salt['saltutil.runner']('manage.up', timeout=30) | json }}
keys:
  salt.wheel: [name: key.name_match, match: '*2']
`,
    },
  })
  const runs = await listen(boss, 'salt/run/*')
  const dry = await orchestrate(boss, 'deploy', 'pillar={version: 1}', 'test=True')
  expect([dry.status, dry.apps.result, dry.note.result, dry.local.result, dry.keys.result]).toEqual([
    0,
    null,
    null,
    null,
    null,
  ])
  expect(Object.keys(dry.apps.changes.ret)).toEqual(['web1', 'web2'])
  expect(Object.values(json(await boss.run('jobs.list_jobs', '--out=json')))).toMatchObject([
    { Function: 'state.sls', Arguments: ['app', { test: true }] },
  ])
  expect(existsSync(join(out, 'web1'))).toBe(false)

  expect(await orchestrate(boss, 'deploy', 'pillar={version: 1}')).toMatchObject({
    status: 0,
    apps: { result: true, comment: 'States ran successfully. Updating web1, web2.', changes: { out: 'highstate' } },
    note: { result: true, changes: { ret: { web1: 'hello' } } },
    local: { changes: { return: { args: [1], kwargs: { up: ['web1', 'web2'] } } } },
    keys: { changes: { return: { minions: ['web2'] } } },
  })
  expect(readFileSync(join(out, 'web2'), 'utf8')).toBe('v1\n')
  expect(await runs.first(2)).toMatchObject([{ tag: expect.stringMatching(/new$/) }, { data: { success: true } }])

  const again = await orchestrate(boss, 'deploy', 'pillar={version: 1}')
  expect(again.apps.comment).toBe('States ran successfully. No changes made to web1, web2.')
  expect(readFileSync(join(out, 'log'), 'utf8')).toBe('hello\n')

  const { stdout } = await boss.run('state.orchestrate', 'deploy', 'pillar={version: 2}')
  expect(stdout).toMatch(/^boss:\n-+\n +ID: apps\n[\s\S]*\n {14}web1:\n[\s\S]*\n {18}Function: file.managed\n/)
  expect(stdout.match(/Summary for \w+/g)).toEqual(['Summary for web1', 'Summary for web2', 'Summary for boss'])
})

test('whatever keeps a minion from succeeding fails the state and the command', async () => {
  const { master: boss, minion } = await startFleet({
    master,
    minions: { web1: {}, web2: {}, gone: {} },
    states: {
      'fine.sls': 'fine: test.succeed_without_changes',
      'failing.sls': 'failing: test.fail_without_changes',
      'broken.sls': '{{ nothing }}',
      'loop.sls': 'again: {salt.runner: [name: state.orch, mods: loop]}',
      'all.sls': `
failed: {salt.state: [tgt: web1, sls: failing]}
uncompiled: {salt.state: [tgt: web1, sls: broken]}
absent: {salt.state: [tgt: gone, sls: fine]}
unmatched: {salt.state: [tgt: db*, sls: fine]}
no_sls: {salt.state: [tgt: web1]}
halted: {salt.state: [tgt: web*, sls: failing, batch: 1, failhard: True, order: last]}
function_absent: {salt.function: [name: test.ping, tgt: '*']}
function_unmatched: {salt.function: [name: test.ping, tgt: db*]}
function_false: {salt.function: [name: test.false, tgt: web1]}
function_judged: {salt.function: [name: test.echo, arg: [''], tgt: web1, fail_function: test.echo]}
runner: {salt.runner: [name: state.orch, mods: failing]}
ok_allowed: {salt.state: [tgt: web1, sls: failing, allow_fail: 1]}
ok_named: {salt.function: [name: test.ping, tgt: '*', fail_minions: gone]}
ok_unexpected: {salt.function: [name: test.ping, tgt: '*', expect_minions: False]}
ok_subset: {salt.function: [name: test.ping, tgt: '*', subset: 2]}
`,
      'silent.sls': 'silent: {salt.function: [name: test.sleep, arg: [3], tgt: web2]}',
    },
  })
  await minion('gone').stop()
  const { status, ...states } = await orchestrate(boss, 'all')
  expect(status).toBe(1)
  expect(Object.keys(states)).toHaveLength(15)
  for (const [id, { result, comment }] of Object.entries(states))
    expect(result, `${id}: ${comment}`).toBe(id.startsWith('ok_'))
  expect(states.absent.comment).toMatch(/^Run failed on minions: gone\ngone: Minion did not return. \[Not connected\]/)
  expect(states.uncompiled.comment).toMatch(/^Run failed on minions: web1\nweb1: .*nothing/)
  expect(states.halted.changes.ret.web2).toMatch(/Not started/)

  for (const [sls, message] of [
    ['broken', 'Data failed to compile'],
    ['missing', "No matching sls found for 'missing'"],
    ['loop', 'state.orch may be calling itself'],
  ])
    expect(await boss.run('state.orch', sls)).toMatchObject({ status: 1, stdout: expect.stringContaining(message) })

  const waiting = orchestrate(boss, 'silent')
  await until(
    'the job to start',
    async () => (await boss.client.ask('jobs', { limit: 1, statuses: ['running'] })).length,
  )
  await minion('web2').stop()
  expect(await waiting).toMatchObject({ status: 1, silent: { result: false } })
})

test('wait_for_event counts an event that an earlier state caused, once', async () => {
  const { master: boss } = await startFleet({
    master,
    minions: { web1: {} },
    states: {
      'wait.sls': `
cause: {salt.function: [name: event.send, tgt: web1, arg: [app/up, {hosts: [a, b]}]]}
first: {salt.wait_for_event: [name: app/*, id_list: [web1]]}
listed: {salt.wait_for_event: [name: app/*, id_list: [b, a], event_id: hosts]}
second: {salt.wait_for_event: [name: app/*, id_list: [web1], timeout: 0.1]}
beside: {salt.wait_for_event: [name: app/*, id_list: [later], parallel: True]}
late: {salt.runner: [name: event.send, tag: app/up, data: {id: later}]}
`,
    },
  })
  expect(await orchestrate(boss, 'wait')).toMatchObject({
    status: 1,
    first: { result: true, changes: { minions_seen: ['web1'] } },
    listed: { result: true, changes: { minions_seen: ['b', 'a'] } },
    second: { result: false, comment: 'Timeout value reached. No event came for web1.' },
    beside: { result: true },
  })
})

test('wait_for_event outlives a restart of the master', async () => {
  const begun = join(scratch(), 'begun')
  const { master: boss } = await startFleet({
    master,
    states: { 'wait.sls': `${begun}: file.touch\nwait: {salt.wait_for_event: [name: app/up, id_list: [web1]]}` },
  })
  let ended = false
  const waiting = orchestrate(boss, 'wait').finally(() => {
    ended = true
  })
  await until('the orchestration to listen', () => existsSync(begun))
  await boss.stop()
  await boss.start()
  await until('the event to be heard', () => fire(boss, 'app/up', { id: 'web1' }).then(() => ended))
  expect(await waiting).toMatchObject({ status: 0, wait: { changes: { minions_seen: ['web1'] } } })
})

test("the master's secrets reach its states, and neither its output nor its events", async () => {
  const out = scratch()
  const { master: boss } = await startFleet({
    master,
    pillar: { 'top.sls': 'base: {boss: [own]}', 'own.sls': 'password: marker-one' },
    states: {
      'tell.sls': `tell: {cmd.run: [name: 'echo {{ pillar.password }} {{ pillar.token }} | tee ${out}/told']}`,
    },
  })
  const runs = await listen(boss, 'salt/run/*')
  const shown = JSON.stringify([await orchestrate(boss, 'tell', 'pillar={token: marker-two}'), await runs.first(2)])
  expect(readFileSync(join(out, 'told'), 'utf8')).toBe('marker-one marker-two\n')
  expect(shown).toContain('tee')
  expect(shown).not.toContain('marker')
})

test("the tree's runners and states work on the master with no sync", async () => {
  const { master: boss } = await startFleet({
    master,
    minions: { web1: {} },
    states: {
      '_runners/fleet.ts': `
import { defineFunction, required, text } from 'brine-cm'
export const ask = defineFunction({
  name: 'fleet.ask',
  params: { fun: required(text, '') },
  run: ({ fun }, context) => context.call('saltutil.runner', ['salt.execute', ['*', fun]]),
})
export const refuse = defineFunction({ name: 'fleet.refuse', params: {}, run: (_args, context) => context.fail(4) })`,
      '_states/mood.js': `
import { converged, defineState } from 'brine-cm'
export const good = defineState({ name: 'mood.good', params: {}, plan: () => converged('content') })`,
      'own.sls': 'asked: {salt.runner: [name: fleet.ask, arg: [test.ping]]}\nmood: mood.good',
    },
  })
  const [asked, refused, misspelt, listed, own] = await Promise.all([
    boss.run('fleet.ask', 'test.ping', '--out=json'),
    boss.run('fleet.refuse'),
    boss.run('manage.stats'),
    boss.run('saltutil.sync_all', '--out=json'),
    orchestrate(boss, 'own'),
  ])
  expect(json(asked)).toEqual({ web1: true })
  expect(refused.status).toBe(1)
  expect(await boss.run('--doc', 'fleet.refuse')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^fleet.refuse\n/),
  })
  expect(await boss.run('--doc', 'manage.stats')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('manage.status'),
  })
  expect(misspelt).toMatchObject({ status: 1, stderr: expect.stringContaining('manage.status') })
  expect(json(listed)).toMatchObject({ runners: ['runners.fleet'], states: ['states.mood'] })
  expect(own).toMatchObject({ status: 0, asked: { changes: { return: { web1: true } } }, mood: { comment: 'content' } })
})
