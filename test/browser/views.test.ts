// One change on its way from a branch to the fleet, and the master's own work: each test goes on from the one before.
import { generateKeyPairSync } from 'node:crypto'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { saltKey } from '../../master/core/keys/key-text.ts'
import { ALL_PERMISSIONS } from '../../scripts/fleet/console-access.ts'
import { repository, servingReleases, update } from '../support/git.ts'
import {
  button,
  confirm,
  expectToFit,
  field,
  heading,
  link,
  region,
  type Site,
  START_PATIENCE_MS,
  soon,
  startSite,
  textOf,
  tileNames,
} from './site.ts'

const SECRET = 'hunter2hunter2'
const conf = (workers: number) => `user www-data;\nworker_processes ${workers};\npassword {{ pillar.db_password }};\n`
const TREE = {
  'pillar/top.sls': "base: {'*': [common]}",
  'pillar/common.sls': `db_password: ${SECRET}`,
  'salt/top.sls': "base: {'web*': [nginx], 'db*': [db]}",
  'salt/db.sls': 'database: test.nop',
  'salt/nginx.conf': conf(2),
  'salt/nginx.sls': `
nginx-conf: {file.managed: [name: '{{ grains.home }}/nginx.conf', source: 'salt://nginx.conf', template: jinja]}
reload-nginx: {cmd.run: [name: 'true', onchanges: [file: nginx-conf]]}`,
  'salt/orch/deploy.sls': `
databases: {salt.state: [tgt: 'db*', sls: db]}
announce: {salt.function: [name: test.echo, tgt: 'web*', arg: [deployed], require: [salt: databases]]}`,
  'salt/reactor/deploy.sls': 'deploy: {runner.state.orchestrate: [args: [mods: orch.deploy]]}',
  'salt/reactor/broken.sls': '{{ no_such_name }}',
}
const REACTOR = [{ 'ci/release': ['salt://reactor/deploy.sls'] }, { 'ci/other': ['salt://reactor/broken.sls'] }]

let site: Site
let repo: ReturnType<typeof repository>
let merged: string
let rolloutForm: string
const short = (commit: string) => commit.slice(0, 7)
const confOn = (id: string) => join(site.fleet.folder, 'minions', id, 'nginx.conf')
const rows = (page: Page) => soon(() => page.getByRole('rowheader').allInnerTexts())

beforeAll(async () => {
  site = await startSite({}, { alice: ALL_PERMISSIONS, bob: [{ web1: ['state.apply'] }, '@jobs'] }, 'cluster')
  const folder = join(site.fleet.folder, 'git')
  mkdirSync(folder)
  repo = repository(TREE, folder)
  await site.start({ auto_accept: true, ...servingReleases(repo.url), state_top_saltenv: 'base', reactor: REACTOR })
  await site.startMinions('web1', 'web2', 'db1')
  await site.master.brine('*', 'state.apply')
}, START_PATIENCE_MS)
afterAll(() => site?.close())

test('a plan shows its groups and diffs, and leads on to a rollout only once the branch is served', async () => {
  repo.commit({ 'salt/nginx.conf': conf(8), 'salt/db.sls': '{{ workers }}' }, 'more-workers', 'master')
  const page = await site.openAs('alice', '#/plan')
  await soon(() => field(page, 'From').inputValue()).toBe('master')
  await field(page, 'To').fill('more-workers')
  await page.keyboard.press('Enter')
  await textOf(region(page, /^1 minion: the tree no longer compiles/)).toContain("'workers' is undefined")
  await textOf(region(page, /nginx\.conf changes/).first()).toMatch(
    /-worker_processes 2;\n\+worker_processes 8;.*reload-nginx.*triggered/s,
  )
  expect(await page.getByRole('main').innerText()).not.toContain(SECRET)
  await page.getByText('Mend what would not compile').waitFor()

  merged = repo.commit({ 'salt/db.sls': TREE['salt/db.sls'] }, 'more-workers')
  await update(site.master)
  await button(page, 'Make the plan').click()
  await textOf(region(page, 'Summary')).toMatch(/2 would change\s+1 unchanged.*Merge more-workers/s)
  expect(await page.getByRole('link', { name: /^Roll out/ }).count()).toBe(0)
  repo.git(['update-ref', 'refs/heads/master', merged])
  await update(site.master)
  await link(page, 'Roll out to 2 minions').click()
  await textOf(page.locator('form .command')).toBe(
    'brine -b 10% --canary 1 --max-failures 0 --list web1,web2 state.apply',
  )
  rolloutForm = page.url()
  await button(page, 'Apply to 2 minions').click()
  expect(await page.getByRole('dialog').innerText()).not.toContain('The trees have moved')
  await button(page, 'Apply').click()
  await page.getByText('Ended on 2 minions').waitFor()
  await textOf(page.locator('.heading')).toMatch(
    new RegExp(`web1 first, 1 at a time, stops at a failure.*${short(merged)}`, 's'),
  )
  expect(readFileSync(confOn('web2'), 'utf8')).toContain('worker_processes 8;')
})

test('each job and each minion shows its commit', async () => {
  const page = await site.openAs('alice')
  await field(page, 'Commit').selectOption({ label: `${short(repo.first)} (1)` })
  await tileNames(page).toEqual(['db1, converged'])
  await soon(() => region(page, 'Recent jobs').locator('.commit').allTextContents()).toEqual(
    [merged, repo.first].map((commit) => `commit ${short(commit)}`),
  )
  await page.goto(`${site.address}#/minions/web1`)
  await textOf(region(page, 'Last highstate')).toContain(short(merged))
})

test('drift is listed by state, as far as the user may read the reports', async () => {
  for (const id of ['web1', 'web2']) writeFileSync(confOn(id), 'edited by hand\n')
  await site.master.brine('*', 'state.apply', 'test=True')
  const page = await site.openAs('alice', '#/drift')
  const state = page.getByRole('article', { name: 'nginx-conf' })
  await textOf(state).toMatch(/file\.managed, in nginx\s+would change on 2\s+web1\s+web2/)
  await textOf(region(page, 'Drift')).toMatch(/2 with differences\s+1 converged/)
  await state.getByRole('link', { name: 'web2' }).click()
  await textOf(region(page, 'Selected state')).toContain('+worker_processes 8')

  const bobs = await site.openAs('bob', '#/drift')
  await textOf(region(bobs, 'Drift')).toContain('would change on 1')
  expect(await bobs.getByRole('main').innerText()).not.toContain('web2')
  for (const hash of ['#/plan?from=master&to=more-workers', '#/reactor']) {
    await bobs.goto(site.address + hash)
    await textOf(bobs.getByRole('main')).toContain(hash === '#/reactor' ? '"reactor.history"' : '"state.plan"')
  }
})

test('a dry run and a plan warn that the trees have moved before they are applied', async () => {
  const [{ jid }] = await site.master.client.ask('jobs', { limit: 1 })
  const newer = repo.commit({ 'salt/nginx.conf': conf(16) })
  await update(site.master)
  const page = await site.openAs('alice', `#/run?from=${jid}`)
  await textOf(page.getByText('The trees have moved')).toMatch(new RegExp(`${short(newer)}\\s+since the dry run`))
  await page.goto(rolloutForm)
  await button(page, 'Apply to 2 minions').click()
  await textOf(page.getByRole('dialog')).toMatch(new RegExp(`${short(newer)}\\s+since the plan`))
})

test('a reaction is shown with its event, and leads to its orchestration as a tree', async () => {
  await site.master.run('event.send', 'ci/release', `{version: 2.0.0, password: ${SECRET}}`)
  await site.master.run('event.send', 'ci/other', '{}')
  const page = await site.openAs('alice', '#/reactor')
  await textOf(page.getByRole('article', { name: 'ci/other' })).toContain("'no_such_name' is undefined")
  const reaction = page.getByRole('article', { name: 'ci/release' })
  await reaction.getByText('The event').click()
  await textOf(reaction).toMatch(/reactor\/deploy\.sls.*version\s+2\.0\.0\s+password\s+\*{10}/s)
  await reaction.getByRole('link', { name: /^runner\.state\.orchestrate/ }).click()
  await page.getByText('in reaction to ci/release').waitFor()
  const tree = region(page, 'Jobs that it sent')
  await textOf(tree).toMatch(/state\.sls db\s+on db\*.*1 succeeded\s+test\.echo deployed\s+on web\*\s+2 succeeded/s)
  await tree.getByRole('link', { name: 'state.sls db' }).click()
  await page.getByRole('link', { name: /^part of job/ }).click()
  await link(page, 'Open the timeline').click()
  await heading(page).toBe('Report of the master')
  await textOf(page.getByRole('listbox')).toMatch(/databases.*announce/s)
})

test('the history is filtered by minion, function, status, user and time, and the address keeps that', async () => {
  await site.master.brine('db1', 'cmd.run', '/bin/false')
  const page = await site.openAs('alice', '#/jobs?minion=db1&fun=cmd.*&status=failed')
  await rows(page).toEqual(['cmd.run /bin/false'])
  await field(page, 'Status').selectOption('succeeded')
  await page.getByText('No job matches').waitFor()
  await link(page, 'Clear the filters').click()
  await field(page, 'User').fill('alice')
  await field(page, 'Since').fill('1h')
  await page.reload()
  await rows(page).toEqual(['state.apply'])
  await field(page, 'Until').fill('2020-01-02 03:04')
  await page.getByText('No job matches').waitFor()
  await field(page, 'Until').fill('soon')
  await textOf(page.getByRole('alert')).toContain('not a date')
  await link(page, 'Orchestrations').click()
  await rows(page).toEqual(['runner.state.orchestrate mods=orch.deploy'])
})

test("a minion that is still Salt's is marked, and its key is deleted after a question", async () => {
  const pem = generateKeyPairSync('rsa', { modulusLength: 2048 }).publicKey.export({ type: 'spki', format: 'pem' })
  await site.master.client.ask('addKey', { id: 'retired', state: 'accepted', ...saltKey(pem.trim()) })
  const page = await site.openAs('alice')
  await page.getByText('4 minions, 3 connected, 1 on Salt').waitFor()
  await page.getByRole('radio', { name: 'Salt' }).check()
  await tileNames(page).toEqual(['retired, offline, Salt minion'])
  await page.goto(`${site.address}#/keys?state=accepted`)
  await rows(page).toEqual(['db1', 'retired Salt', 'web1', 'web2'])
  await confirm(page, 'Delete retired', 'Delete')
  await page.getByText('Deleted the key of retired.').waitFor()
  await rows(page).toEqual(['db1', 'web1', 'web2'])
})

test('each view fits a phone of 320 px', async () => {
  const page = await site.openAs('alice', '', { viewport: { width: 320, height: 700 } })
  const { jid } = (await site.master.client.ask('jobs', { limit: 50 })).find(({ cause }) => cause?.reaction)
  const views = {
    '#/': 'cmd.run /bin/false',
    [`#/plan?from=${merged}&to=master`]: 'Roll out',
    '#/drift': 'nginx-conf',
    '#/reactor': 'ci/release',
    '#/jobs': 'the reactor',
    [`#/jobs/${jid}`]: 'test.echo deployed',
    '#/run?tgt=*': 'web2',
    '#/keys?state=accepted': 'Delete',
  }
  for (const [hash, words] of Object.entries(views)) {
    await page.goto(site.address + hash)
    await textOf(page.getByRole('main')).toContain(words)
    await expectToFit(page)
  }
})

test('the health view has the samples of one master at a time', async () => {
  const page = await site.openAs('alice')
  const ask = async (query = {}) =>
    (await page.request.get(new URL(`../v1/health?${new URLSearchParams(query)}`, site.address).href)).json()
  const members = new Set<string>()
  await soon(async () => members.add((await ask()).member).size).toBe(site.masters.length)
  const since = Date.now() + 3_600_000
  expect((await ask({ since })).samples).toEqual([])
  await soon(async () => (await ask({ since, member: 'another' })).samples).not.toEqual([])

  const { samples, ...health } = await ask()
  const answerAs = (member: string, connected: number) =>
    page.route('**/v1/health*', (route) =>
      route.fulfill({ json: { ...health, member, samples: [{ ...samples[0], at: Date.now(), connected }] } }),
    )
  await answerAs('east', 900)
  await link(page, 'Health').click()
  await page.getByRole('img', { name: 'Minions connected: at most 900' }).waitFor()
  await answerAs('west', 7)
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')))
  await textOf(page.locator('.heading')).toContain('west has been up')
  await page.getByRole('img', { name: 'Minions connected: at most 7' }).waitFor()
})

test('with no master to answer, no action is offered, and the session outlasts that', async () => {
  const page = await site.openAs('alice', '#/drift')
  const action = link(page, 'Run a highstate on these').first()
  await action.waitFor()
  await site.stop()
  await page.getByText('The master has not answered').waitFor()
  await action.waitFor({ state: 'hidden' })
  await site.start()
  await action.waitFor()
  expect(await page.getByText('The master has not answered').count()).toBe(0)
})
