import { execFileSync } from 'node:child_process'
import { readdirSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { json, startFleet, until } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

/** The checks that fail, by name. Those of speed are left out, since a busy machine may fail them. */
async function complaints(master) {
  const { checks } = json(await master.run('doctor', '--out=json'))
  const failed = checks.filter(({ ok, name }) => !ok && !/ lane$|^event loop$/.test(name))
  return Object.fromEntries(failed.map(({ name, reading }) => [name, reading]))
}

const SLOW = "a: {{ salt.cmd.run('sleep 1.1') | length }}"
const pillarOf = (sls) => ({ 'top.sls': "base: {'*': [a]}", 'a.sls': sls })

test('doctor fails on a pillar that fails or is slow, and passes as soon as it is mended', async () => {
  const { master, fleet } = await startFleet({ pillar: pillarOf('a: {{ nope }}'), minions: { web1: {} } })
  async function after(sls) {
    writeFiles(fleet.pillar, pillarOf(sls))
    await master.brine('web1', 'pillar.items')
    return complaints(master)
  }
  expect(await after('a: {{ nope }}')).toEqual({ 'pillar requests': '1 of 1 failed; it still fails for web1' })
  expect(await after(SLOW)).toEqual({ 'slowest renders': expect.stringContaining('a') })
  expect(await after('a: 1')).not.toHaveProperty(['pillar requests'])
  const { slowest } = (await master.client.ask('health', {})).pillar
  expect(slowest.find(({ part }) => /\ba\b/.test(part))?.ms).toBeLessThan(1100)
})

test('what went wrong long ago no longer counts', async () => {
  const { master } = await startFleet({
    pillar: pillarOf("a: {{ salt.cmd.run('sleep 30') }}"),
    master: { health_window: 4, pillar_render_timeout: 1.1 },
    minions: { web1: {} },
  })
  await master.brine('web1', 'pillar.items')
  const { recentPillar, pillar } = await master.client.ask('health', {})
  expect([recentPillar.timedOut, pillar.failing.count]).toEqual([1, 1])
  await until('doctor to pass', async () => Object.keys(await complaints(master)).length === 0)
  const later = await master.client.ask('health', {})
  expect([later.pillar.failures, later.recentPillar.failures]).toEqual([1, 0])
})

test('a lane whose requests fail does not pass', async () => {
  const { master, fleet } = await startFleet({ states: { 'a.sls': 'x: test.nop' }, minions: { web1: {} } })
  rmSync(fleet.states, { recursive: true })
  await master.brine('web1', 'cp.list_master')
  expect(json(await master.run('doctor', '--out=json')).checks).toContainEqual(
    expect.objectContaining({ name: 'file lane', ok: false, reading: expect.stringMatching(/ [1-9]\d* failed/) }),
  )
})

function limitOpenFiles({ daemon }, spare: number): number {
  const limit = readdirSync(`/proc/${daemon.child.pid}/fd`).length + spare
  execFileSync('prlimit', [`--pid=${daemon.child.pid}`, `--nofile=${limit}:`])
  return limit
}

test('a master that is short of descriptors refuses minions, names the limit and serves operators', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {}, web2: {} } })
  await minion('web2').stop()
  const limit = limitOpenFiles(master, 24)
  const named = new RegExp(`limit of ${limit} open files`)
  await until('the limit to be seen', async () => (await master.client.ask('health', {})).openFiles.limit === limit)
  await minion('web2').launch().logs(named)
  expect(master.log).toMatch(named)
  const ping = await master.brine('*', 'test.ping', '-t', '1', '--out=json')
  expect([json(ping).web1, ping.stderr]).toEqual([true, expect.stringMatching(named)])
  expect(await complaints(master)).toEqual({ 'open files': expect.stringContaining('minions are being refused') })

  limitOpenFiles(master, 500)
  await master.sees('web2')
})

test('if connections that never sign in take every descriptor, the log and the command name the limit', async () => {
  const { master } = await startFleet()
  const named = new RegExp(`limit of ${limitOpenFiles(master, 20)} open files`)
  await until('the limit to be seen', async () => (await master.client.ask('health', {})).openFiles.limit < 500)
  const sockets = Array.from({ length: 60 }, () => connect(master.port, '127.0.0.1').on('error', () => {}))
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
  })
  await master.daemon?.logs(named)
  expect((await master.key('-L')).stderr).toMatch(named)
})
