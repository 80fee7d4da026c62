import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startFleet } from '../../support/fleet.ts'
import { link, repository, servingReleases, update } from '../../support/git.ts'
import { checkout, kinds, plan } from '../../support/plan.ts'
import { scratch } from '../../support/scratch.ts'

const WEB = "conf: {file.managed: [{name: /etc/web.conf}, {source: 'salt://web.conf'}, {template: jinja}]}\n"
const SITE = {
  'salt/top.sls': 'base: {web1: [web], db1: [db]}',
  'salt/web.sls': WEB,
  'salt/web.conf': 'port {{ pillar.port }}\n',
  'salt/db.sls': "x: {test.nop: [{name: 'is {{ salt.cmd.run('echo 7') }}'}]}",
  'pillar/top.sls': "{{ saltenv }}: {'*': [site]}",
  'pillar/site.sls': 'port: 80',
}

const diffOf = (result) => result.changed[0].states[0].files[0].diff

async function serving() {
  const site = repository(SITE)
  const { master } = await startFleet({
    master: servingReleases(site.url),
    minions: { web1: {}, db1: {} },
  })
  await update(master)
  return { site, master }
}

test('a branch, a tag, a commit or a folder stands in for the environment, with its pillar', async () => {
  const { site, master } = await serving()
  const commit = site.commit({ 'pillar/site.sls': 'port: 81' }, 'feature/port', 'master')
  site.git(['tag', 'v2', commit])
  // The first is not known yet, and is fetched.
  for (const to of ['feature/port', 'v2', commit.slice(0, 12), checkout(SITE, { 'pillar/site.sls': 'port: 81' })]) {
    const result = await plan(master, { from: 'master', to })
    expect(kinds(result), to).toEqual({ changed: ['web1'], unchanged: ['db1'] })
    expect(diffOf(result)).toContain('-port 80\n+port 81\n')
  }
  const { text, work } = await plan(master, { from: 'master', to: 'v2' })
  expect(text).toContain(`From master (${site.first.slice(0, 7)}) to v2 (${commit.slice(0, 7)}): 1 changed`)
  expect(work).toMatchObject({ sls_renders: 3, file_renders: 2 })
  await expect(plan(master, { from: 'master', to: 'nowhere' })).rejects.toThrow(/branch, tag or commit 'nowhere'/)

  site.commit({ 'salt/db.sls': SITE['salt/db.sls'].replace('is', 'was') }, 'asking', 'master')
  expect(kinds(await plan(master, { from: 'master', to: 'asking' }))).toEqual({ unknown: ['db1'], unchanged: ['web1'] })
  const live = await plan(master, { from: 'master', to: 'asking', live: true })
  expect(live.changed).toMatchObject([
    { minions: ['db1'], states: [{ arguments: { name: { old: 'is 7', new: 'was 7' } } }] },
  ])
})

test("a branch's pillar runs nothing, its links read nothing, and its broken top file fails the plan", async () => {
  const { site, master } = await serving()
  const folder = scratch({ private: 'of-the-master' })
  site.commit({ 'pillar/site.sls': `port: {{ salt.cmd.run('touch ${folder}/ran') }}` }, 'command', 'master')
  for (const live of [false, true])
    expect((await plan(master, { from: 'master', to: 'command', live })).unknown).toMatchObject([
      { minions: ['db1', 'web1'], calls: [{ call: 'cmd.run', tree: 'pillar', file: 'site.sls', line: 1 }] },
    ])
  expect(existsSync(join(folder, 'ran'))).toBe(false)

  site.commit({ 'salt/web.conf': link(join(folder, 'private')) }, 'link', 'master')
  const linked = await plan(master, { from: 'master', to: 'link' })
  expect(linked).toMatchObject({ broken: [{ minions: ['web1'] }], status: 1 })
  expect(JSON.stringify(linked)).not.toContain('of-the-master')

  // Each branch is an environment, so a minion reads this top file under both revisions.
  site.commit({ 'salt/top.sls': '{% if %}' }, 'top', 'master')
  expect(await plan(master, { from: 'master', to: 'top' })).toMatchObject({
    broken: [{ minions: ['db1', 'web1'] }],
    status: 1,
  })
})

test('a revision stands in for the environment that each minion is configured with', async () => {
  const site = repository({ ...SITE, 'salt/top.sls': "{{ saltenv }}: {'*': [web]}", 'salt/web.conf': 'old\n' })
  site.commit({ 'salt/web.conf': 'prod\n' }, 'prod', 'master')
  site.commit({ 'salt/web.conf': 'new in {{ saltenv }}\n' }, 'next', 'prod')
  const minions = { pinned: { saltenv: 'prod' }, based: { saltenv: 'base' } }
  const { master } = await startFleet({ master: servingReleases(site.url), minions })
  await update(master)
  await master.brine('*', 'saltutil.refresh_grains')
  const addedOn = async (args = {}) =>
    (await plan(master, { from: 'prod', to: 'next', ...args })).changed.map(({ minions, states }) => [
      minions,
      /^\+.*/m.exec(states[0].files[0].diff)[0],
    ])
  expect(await addedOn()).toEqual([
    [['based'], '+new in base'],
    [['pinned'], '+new in prod'],
  ])
  expect(await addedOn({ saltenv: 'prod' })).toEqual([[['based', 'pinned'], '+new in prod']])
  expect(
    (await master.client.ask('minions', { target: '__environments__:saltenv:*', targetType: 'grain' })).minions,
  ).toEqual([])
})

test('a checkout replaces its own repository, and leaves formulas and other pillar as they are', async () => {
  const files = {
    ...SITE,
    'salt/web.sls': 'include: [formula]',
    'salt/web.conf': '{{ pillar.port }} {{ pillar.zone }}\n',
  }
  const site = repository(files)
  const formula = repository({ 'salt/formula.sls': WEB })
  const zones = repository({ 'top.sls': "base: {'*': [zone]}", 'zone.sls': 'zone: east' })
  const own = servingReleases(site.url)
  const ext_pillar = [...own.ext_pillar, { git: [`master ${zones.url}`] }]
  const { master } = await startFleet({
    master: { ...own, gitfs_remotes: [site.url, formula.url], ext_pillar },
    minions: { web1: {} },
  })
  await update(master)
  const edited = await plan(master, { from: 'master', to: checkout(files, { 'pillar/site.sls': 'port: 81' }) })
  expect(diffOf(edited)).toContain('-80 east\n+81 east\n')
  const removed = await plan(master, { from: checkout(files), to: checkout(files, { 'salt/web.conf': null }) })
  expect(removed).toMatchObject({ broken: [{ minions: ['web1'] }], status: 1 })
})

test('a pillar that fails under both revisions shows nothing of a secret that it was handed', async () => {
  const { master } = await startFleet({
    master: { ext_pillar_first: true, ext_pillar: [{ cmd_yaml: `echo 'password: old-Secret-4711'` }] },
    minions: { web1: {} },
  })
  const folder = checkout(SITE, { 'pillar/site.sls': '{{ raise(pillar.password | reverse) }}' })
  const result = await plan(master, { from: folder, to: folder })
  expect(JSON.stringify(result)).not.toContain('1174-terceS')
  expect(result.broken).toMatchObject([{ minions: ['web1'], withheld: true }])
})
