import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { fetchForRun } from '../../../shared/system/git/masterless.ts'
import { TreeSource } from '../../../shared/system/git/tree-source.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { commitsOfJob, release, releasesIn, repository, servingReleases, update } from '../../support/git.ts'
import { health, Ledger, outcome, outcomes, run, submit } from '../../support/jobs.ts'
import { localMinion } from '../../support/local.ts'
import { scratch } from '../../support/scratch.ts'

const gated = (ledger: Ledger, name: string) => `pillar={"gate": "${ledger.hold(name)}"}`

test('a job stays on its commits through a force-push and a restart, and its reports record them', async () => {
  const site = repository(release('r1'))
  const { master, minion } = await startFleet({ master: servingReleases(site.url), minions: { early: {}, late: {} } })
  await minion('late').stop()
  const ledger = new Ledger()
  const jid = await submit(master, '*', ['state.apply', gated(ledger, 'run')])
  await ledger.shows('run')
  const second = site.commit(release('r2'), 'master', null)
  expect(json(await master.run('fileserver.update', '--out=json'))).toBe(true)
  await master.stop('SIGKILL')
  await master.start()
  ledger.release('run')
  await minion('late').start()

  expect((await outcomes(master, jid)).map(releasesIn)).toEqual([['r1'], ['r1']])
  const recorded = [`pillar ${site.first}`, `states ${site.first}`]
  expect(await commitsOfJob(master, jid)).toEqual([recorded, recorded])
  expect(json(await master.run('jobs.list_job', jid, '--out=json')).Result.late.commits).toContainEqual({
    tree: 'states',
    environment: 'base',
    remote: site.url,
    commit: site.first,
  })
  const next = await submit(master, 'late', ['state.apply'])
  expect(releasesIn(await outcome(master, next))).toEqual(['r2'])
  expect(await commitsOfJob(master, next)).toEqual([[`pillar ${second}`, `states ${second}`]])

  // A rollback reaches what was forced away, and nothing that was never on the branch.
  expect(releasesIn(await run(master, 'late', 'state.apply', `revision='${site.first.slice(0, 10)}'`))).toEqual(['r1'])
  const unreviewed = site.commit(release('r3'), 'feature', 'master')
  await update(master)
  await expect(submit(master, 'late', ['state.apply', `revision=${unreviewed}`])).rejects.toThrow(/not in the history/)
  const own = await minion('late').call('state.apply', `revision=${site.first}`)
  expect(own.stdout + own.stderr).toContain('only for a job that is sent from a master')
})

test('an orchestration and its rollout stay on the commits that it began with', async () => {
  const ledger = new Ledger()
  const deploy = `
wait: {cmd.run: [name: '${ledger.hold('orchestration')}']}
{% for step in ['one', 'two'] %}
{{ step }}: {salt.state: [tgt: '*', highstate: true, batch: 1]}
{% endfor %}
own: {module.run: [cp.get_file_str: ['salt://version']]}`
  const site = repository({ ...release('r1'), 'salt/deploy.sls': deploy })
  const { master } = await startFleet({ master: servingReleases(site.url), minions: { web1: {} } })
  const running = master.run('state.orchestrate', 'deploy', '--out=json')
  await ledger.shows('orchestration')
  site.commit(release('r2'))
  expect(json(await master.run('git_pillar.update', '--out=json'))).toEqual({ [`master ${site.url}`]: true })
  ledger.release('orchestration')
  const ended = await running
  expect({ status: ended.status, releases: releasesIn(json(ended)) }).toEqual({ status: 0, releases: ['r1'] })
})

test('what a commit leaves alone is not rendered or sent again, and idle branches are not read', async () => {
  const blob = randomBytes(2_500_000)
  const out = scratch()
  const site = repository({
    ...release('r1'),
    'salt/big': blob,
    'salt/copy.sls': `${out}/big: {file.managed: [source: 'salt://big']}\n${out}/own: {file.managed: [source: 'salt://own']}`,
    'salt/_modules/site.js':
      "export const name = { name: 'site.name', summary: '', params: {}, effect: 'pure', run: () => 'base' }",
    'pillar/top.sls': "base: {'*': [release, steady]}",
    'pillar/steady.sls': "steady: {{ salt['site.name']() }}",
  })
  site.commit({ 'salt/_modules/unreviewed.js': '' }, 'idle', 'master')
  site.commit({ 'salt/top.sls': "extra: {'*': [more]}", 'salt/more.sls': 'more: test.nop' }, 'extra', 'master')
  site.commit({ 'salt/_modules': null }, 'extra')
  const { master, minion } = await startFleet({
    states: { own: 'from a folder', version: 'hidden by git' },
    master: { ...servingReleases(site.url), fileserver_backend: ['gitfs', 'roots'] },
    minions: { web1: { log_level: 'trace' } },
  })
  const highstate = await run(master, 'web1', 'state.apply')
  expect(releasesIn(highstate)).toEqual(['r1'])
  expect(Object.keys(highstate.value)).toContain('test_|-more_|-more_|-nop')
  expect(JSON.stringify(await run(master, 'web1', 'saltutil.sync_all'))).not.toContain('unreviewed')
  expect((await run(master, 'web1', 'state.apply', 'copy')).status).toBe('succeeded')
  expect(readFileSync(join(out, 'big')).equals(blob)).toBe(true)
  expect(readFileSync(join(out, 'own'), 'utf8')).toBe('from a folder')

  const rendered = async () => (await health(master)).pillar.parts.rendered
  const before = await rendered()
  site.commit({ 'pillar/release.sls': 'release: r2', 'salt/version': 'file=r2' })
  await update(master)
  const { stdout, stderr } = await minion('web1').call('state.apply', '-l', 'trace', '--out=json')
  expect(releasesIn(JSON.parse(stdout))).toEqual(['r1', 'r2'])
  expect((await rendered()) - before).toBe(1)
  expect(stderr.match(/fetched salt:\S+/g)).toEqual(['fetched salt://version'])
  expect(stderr.match(/files in '\w+'/g)?.sort()).toEqual(["files in 'base'", "files in 'extra'"])
  expect((await master.client.ask('minions', { target: 'steady:base', targetType: 'pillar' })).minions).toHaveLength(1)
})

test('a remote is fetched at its interval, and a deleted branch stops being an environment', async () => {
  const site = repository({ file: '' })
  site.commit({}, 'topic', 'master')
  const remotes = [{ [site.url]: [{ update_interval: 0.1 }] }]
  const { master } = await startFleet({ master: { fileserver_backend: ['gitfs'], gitfs_remotes: remotes } })
  expect(json(await master.run('fileserver.envs', '--out=json'))).toEqual(['base', 'topic'])
  site.git(['branch', '--quiet', '-D', 'topic'])
  site.commit({}, 'topic/again', 'master')
  await until(
    'the branch to go',
    async () => (await master.client.ask('environments', {})).join() === 'base,topic/again',
  )
})

test('a masterless run fetches for itself, and can roll back', async () => {
  const site = repository(release('r1'))
  const { run: call } = localMinion({ config: servingReleases(site.url) })
  expect(releasesIn((await call('state.apply')).plain)).toEqual(['r1'])
  site.commit(release('r2'))
  expect(releasesIn((await call('state.apply')).plain)).toEqual(['r2'])
  expect(releasesIn((await call('state.apply', [], { revision: site.first })).plain)).toEqual(['r1'])
  expect((await call('pillar.items', [], { pillarenv: 'typo' })).plain).toMatch(/no pillar environment 'typo'/)
  site.git(['update-ref', '-d', 'refs/heads/master'])
  expect((await call('pillar.items')).plain).toMatch(/has no branch or tag 'master'/)
  expect((await localMinion().run('state.apply', [], { revision: site.first })).plain).toMatch(
    /needs trees that come from git/,
  )
})

test('a rollback moves a remote that is held at a tag only when it is meant for that remote', async () => {
  const site = repository({ own: 'old' })
  const formula = repository({ theirs: 'old' })
  const lookalike = formula.first.slice(0, 6)
  for (const tag of ['v1', lookalike]) site.git(['tag', tag, site.first])
  formula.git(['tag', 'v1', formula.first])
  site.commit({ own: 'new' })
  formula.git(['tag', 'v2', formula.commit({ theirs: 'new' })])
  const pins = (held: object) => {
    const gitfs_remotes = [site.url, { [formula.url]: [held] }]
    const opts = fromPlain({ fileserver_backend: ['gitfs'], gitfs_remotes, cachedir: scratch() })
    return fetchForRun(readGitSettings(opts), silentLogger)
  }
  const contentsAt = async (git, revision: string) => {
    const tree = new TreeSource({ file_roots: new Map() }, async () => git)
    await tree.rollBack(revision, 'base')
    return [String(await tree.read('own', 'base')), String(await tree.read('theirs', 'base'))]
  }
  const held = await pins({ all_saltenvs: 'v2' })
  expect(await contentsAt(held, 'v1')).toEqual(['old', 'new'])
  expect(await contentsAt(held, formula.first)).toEqual(['new', 'old'])
  expect(await contentsAt(await pins({ base: 'master' }), lookalike)).toEqual(['old', 'new'])
})
