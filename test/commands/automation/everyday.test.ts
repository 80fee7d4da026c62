import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { jobProcesses, json, startFleet, until } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const MASK = '**********'

async function start(setup) {
  const started = await startFleet(setup)
  const run = async (...args: string[]) => json(await started.master.run(...args, '--out=json'))
  return { ...started, run }
}

test('runners tell of minions, jobs, files and the master in the shapes of Salt', async () => {
  const { fleet, master, minion, run } = await start({
    states: { 'deploy.sls': 'wait:\n  salt.runner:\n    - name: test.sleep\n    - s_time: {{ pillar.seconds }}\n' },
    master: { id: 'boss', site: { db: { password: 'hunter2-hunter2', port: 5432 } } },
    minions: { a: { grains: { tier: 'one' } }, b: { grains: { tier: 'two' } }, c: { grains: { tier: 'two' } } },
  })
  expect(await run('survey.hash', '*', 'grains.get', 'tier')).toEqual([
    { pool: ['b', 'c'], result: 'two' },
    { pool: ['a'], result: 'one' },
  ])
  expect((await master.run('survey.diff', 'a or b', 'grains.get', 'tier')).stdout).toContain(
    '--- a\n+++ b\n@@ -1 +1 @@\n-one\n+two\n',
  )

  await master.brine('a', 'test.false')
  const [[jid, job]] = Object.entries(await run('jobs.last_run', 'function=grains.*'))
  expect(job).toMatchObject({ Target: 'a or b', Result: { a: { return: 'one' }, b: { return: 'two' } } })
  expect(await run('jobs.print_job', jid)).toEqual({ [jid]: job })
  expect(await run('jobs.exit_success', jid)).toEqual({ a: true, b: true })
  const newest = await run('jobs.list_jobs_filter', '2')
  expect(newest).toMatchObject([{ JID: jid }, { Function: 'test.false' }])
  expect(await run('jobs.exit_success', newest[1].JID)).toEqual({ a: false })
  expect(await run('jobs.last_run', 'target=nobody')).toBe(false)

  expect(await run('config.get', 'site:db:password')).toBe('hunter2-hunter2')
  expect((await master.run('config.get', 'site:db:password')).stdout).toBe(`${MASK}\n`)
  expect(await run('config.get', 'site/nothing', 'none', 'delimiter=/')).toBe('none')
  expect(await run('salt.cmd', 'grains.get', 'id')).toBe('boss')
  expect((await master.run('salt.cmd', 'cmd.run', 'exit 3')).status).toBe(1)
  expect(await run('state.orchestrate_show_sls', 'deploy', 'pillar={seconds: 9}')).toMatchObject({
    boss: { wait: { salt: expect.arrayContaining([{ s_time: 9 }, 'runner']) } },
  })

  mkdirSync(join(fleet.states, 'hollow/inner'), { recursive: true })
  symlinkSync('deploy.sls', join(fleet.states, 'link.sls'))
  expect(await run('fileserver.empty_dir_list')).toEqual(['hollow/inner'])
  expect(await run('fileserver.symlink_list')).toEqual({ 'link.sls': 'deploy.sls' })
  expect((await master.run('reactor.add', 'x')).stderr).toContain('the runner reactor.add is not supported')

  await minion('c').stop()
  await until('c to be away', async () => (await run('manage.not_alived')).length > 0)
  expect(await run('manage.present')).toEqual(['a', 'b'])
  expect(await run('manage.not_joined', 'subset=b,c')).toEqual(['c'])
})

test("a minion's everyday functions, and those that hooks call", async () => {
  const mine_functions = { 'test.ping': [], said: [{ mine_function: 'test.echo' }, 'hi'], 'no.such': [] }
  const { fleet, master, minion, run } = await start({
    states: { 'touch.sls': '{{ pillar.path }}:\n  file.managed:\n    - onlyif: touch {{ pillar.path }}\n' },
    master: { site: { password: 'hunter2-hunter2' } },
    minions: { a: { mine_functions, mine_enabled: false } },
  })
  const on = async (...args: string[]) => json(await master.brine('a', ...args, '--out=json')).a

  const path = join(fleet.folder, 'touched')
  const mocked = await on('state.apply', 'touch', 'mock=True', `pillar={path: ${path}}`)
  expect(Object.values(mocked)).toMatchObject([{ result: true, changes: {}, comment: 'Not called, mocked' }])
  expect(existsSync(path)).toBe(false)

  expect(await on('mine.valid')).toEqual({ 'test.ping': [], said: { 'test.echo': ['hi'] } })
  expect(await run('mine.update', 'a', 'mine_functions={test.echo: [there]}')).toEqual({ a: true })
  expect(await run('mine.get', 'a', 'test.echo')).toEqual({ a: 'there' })

  const nobody = `127.0.0.1:${await freePortPair()}`
  for (const fun of ['status.master', 'status.ping_master'])
    expect([await on(fun, master.address), await on(fun, nobody)]).toEqual([true, false])
  expect(await on('minion.restart')).toContain('nothing would start it again')
  for (const fun of ['state.clear_cache', 'saltutil.sync_pillar', 'saltutil.refresh_beacons'])
    expect((await master.brine('a', fun)).status, fun).toBe(0)

  const { jid } = json(await master.brine('a', 'test.sleep', '600', '--async', '--out=json'))
  await until('the job to run', async () => (await on('saltutil.find_job', jid)).jid === jid)
  expect(await on('saltutil.term_all_jobs')).toEqual([expect.stringContaining(`Signal 15 sent to job ${jid}`)])
  await until('the job to end', () => jobProcesses(minion('a')).length === 0)

  expect(await on('saltutil.runner', 'manage.up')).toContain('there is no master on this machine')
  symlinkSync(join(master.folder, 'master'), join(minion('a').folder, 'master'))
  expect(await on('saltutil.cmd', 'a', 'test.echo', '["# 1"]')).toEqual({
    a: { ret: '# 1', retcode: 0, jid: expect.stringMatching(/^\d{20}$/) },
  })
  expect(await on('saltutil.runner', 'config.get', 'key=site:password')).toBe('hunter2-hunter2')
  expect((await master.brine('a', 'saltutil.runner', 'config.get', 'key=site:password')).stdout).toBe(
    `a:\n    ${MASK}\n`,
  )
  expect((await master.brine('a', 'saltutil.runner', 'no.such')).status).toBe(1)
})

test('runners show and clear what the master knows of minions, and a minion pushes its files', async () => {
  const { master, minion, run } = await start({
    pillar: {
      'top.sls': "base:\n  '*': [db]\n  'tier:one': [{match: grain}, db]\n",
      'db.sls': "password: hunter2-hunter2\ntier: {{ grains.get('tier', 'none') }}\n",
    },
    minions: { a: { grains: { tier: 'one' } }, b: {} },
  })
  const on = async (...args: string[]) => json(await master.brine('a', ...args, '--out=json')).a
  const folder = scratch({ 'site/a.conf': randomBytes(600_000), 'site/sub/b.conf': '', 'site/c.txt': 'c', count: '1' })
  const refused = await master.brine('a', 'cp.push', join(folder, 'site/c.txt'))
  expect(refused).toMatchObject({
    status: 1,
    stdout: 'a:\n    False\n',
    stderr: expect.stringContaining('file_recv is not set'),
  })

  await master.stop()
  await master
    .configure({
      file_recv: true,
      pillar_cache: true,
      ext_pillar: [{ cmd_yaml: `sed s/^/count:\\ / ${folder}/count` }],
    })
    .start()
  await master.sees('a', 'b')
  const pushed = join(master.folder, 'var/cache/brine/master/minions/a/files')
  expect(await on('cp.push_dir', join(folder, 'site'), 'glob=*.conf', 'upload_path=/x')).toBe(true)
  expect(readdirSync(pushed, { recursive: true }).sort()).toEqual(['x', 'x/a.conf', 'x/sub', 'x/sub/b.conf'])
  expect(readFileSync(join(pushed, 'x/a.conf')).equals(readFileSync(join(folder, 'site/a.conf')))).toBe(true)
  expect(await on('cp.push', '/proc/filesystems')).toBe(true)
  expect(readFileSync(join(pushed, 'proc/filesystems'), 'utf8')).toBe(readFileSync('/proc/filesystems', 'utf8'))
  const push = (...args: string[]) => on('cp.push', join(folder, 'site/c.txt'), 'remove_source=True', ...args)
  expect([await push('upload_path=../../b/files/c'), await push()]).toEqual([false, true])
  expect([readFileSync(join(pushed, folder, 'site/c.txt'), 'utf8'), existsSync(join(folder, 'site/c.txt'))]).toEqual([
    'c',
    false,
  ])

  const pillar = { password: 'hunter2-hunter2', tier: 'one', count: 1 }
  expect(await run('cache.pillar', 'a')).toEqual({ a: pillar })
  expect(await run('pillar.show_pillar', 'a', 'tier=two')).toEqual({ ...pillar, tier: 'two' })
  expect((await master.run('pillar.show_pillar')).stdout).toContain(`password:\n    ${MASK}\n`)
  expect(await run('pillar.show_top', 'a')).toEqual({ base: { '*': ['db'], 'tier:one': [{ match: 'grain' }, 'db'] } })
  expect(await run('cache.grains', 'tier:one', 'grain')).toEqual({ a: expect.objectContaining({ tier: 'one' }) })

  expect(await on('pillar.get', 'count')).toBe(1)
  writeFiles(folder, { count: '2' })
  expect(await on('pillar.get', 'count')).toBe(1)
  expect(await run('pillar.clear_pillar_cache')).toEqual({})
  expect(await on('pillar.get', 'count')).toBe(2)

  await on('mine.send', 'test.ping')
  expect(await run('cache.mine', '*')).toEqual({ a: { 'test.ping': true }, b: {} })
  expect([await run('cache.clear_all'), await run('cache.clear_all', 'a')]).toEqual([false, true])
  expect(await run('cache.mine', 'a')).toEqual({ a: {} })

  await minion('b').stop()
  expect(await run('manage.down', 'b', 'removekeys=True', 'timeout=0.2')).toEqual(['b'])
  expect(json(await master.key('-l', 'accepted', '--out=json')).minions).toEqual(['a'])
})
