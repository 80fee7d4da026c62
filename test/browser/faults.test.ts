// The ways in which a console can mislead: a job that is not repeated as it was, data that is not current, and so on.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { ALL_PERMISSIONS } from '../../scripts/fleet/console-access.ts'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import { addKey } from '../support/api.ts'
import { until } from '../support/fleet.ts'
import {
  button,
  confirm,
  expectToFit,
  field,
  fillJob,
  focused,
  heading,
  link,
  region,
  type Site,
  START_PATIENCE_MS,
  soon,
  startSite,
  textOf,
  tileNames,
  tiles,
} from './site.ts'

const LONG_ID = 'configure-the-application-server-for-the-tenant-called'
const STATES = {
  'version.sls': `version: {file.managed: [name: '{{ grains.home }}/version', contents: 'v{{ pillar.version }}']}`,
  'slow.sls': `
${LONG_ID}-alpha: test.nop
${LONG_ID}-beta: {cmd.run: [name: sleep 30, timeout: 0.1]}`,
}
const USERS = {
  alice: ALL_PERMISSIONS,
  bob: ['test.ping', { '@wheel': ['key.list_all', { 'key.accept': { args: ['app.*'] } }] }],
}

let site: Site
const fileOn = (id: string, name: string) => join(site.fleet.folder, 'minions', id, name)
const jidOf = (page: Page) => /\d{20}/.exec(page.url())?.[0]
const stored = (jid: string) => site.master.client.ask('job', { jid })
const command = (page: Page) => textOf(page.locator('form .command'))
const alert = (page: Page) => textOf(page.getByRole('alert'))

async function send(...words: string[]): Promise<string> {
  const { stdout, stderr } = await site.master.brine('--async', ...words)
  return /\d{20}/.exec(stdout + stderr)[0]
}

beforeAll(async () => {
  site = await startSite(STATES, USERS)
  await site.start({ auto_accept: true, timeout: 1 })
  await site.startMinions('web1', 'web2', 'db1')
}, START_PATIENCE_MS)
afterAll(() => site?.close())

test('a rollout is repeated with its terms, and a subset on the same minions', async () => {
  const terms = ['-b', '1', '--canary', 'web2', '--max-failures', '1', '--check', 'test.ping', '--ttl', '90']
  const first = await send(...terms, 'web*', 'test.ping')
  const page = await site.openAs('alice', `#/jobs/${first}`)
  await page.getByText('web2 first, 1 at a time, stops after 2 failures, checked by test.ping').waitFor()
  await button(page, 'Run again').click()
  await command(page).toBe("brine -b 1 --canary L@web2 --max-failures 1 --check test.ping --ttl 90 'web*' test.ping")
  await confirm(page, 'Run on 2 minions', 'Run')
  await page.getByText('Ended on 2 minions').waitFor()
  await soon(() => region(page, 'Health checks').getByRole('listitem').count()).toBe(2)
  const [before, after] = await Promise.all([first, jidOf(page)].map(stored))
  expect(after.job).toMatchObject({ user: 'api:alice', target: 'web*', rollout: before.job.rollout })

  const subset = await send('--subset', '1', '*', 'test.ping')
  await page.goto(`${site.address}#/jobs/${subset}`)
  await button(page, 'Run again').click()
  await page.getByText('it ran on a subset').waitFor()
  await confirm(page, 'Run on 1 minion', 'Run')
  await page.getByText('Ended on 1 minion').waitFor()
  const minionsOf = async (jid: string) => (await stored(jid)).deliveries.map(({ minion }) => minion)
  expect(await minionsOf(jidOf(page))).toEqual(await minionsOf(subset))
})

test('a dry run that is opened by its link is applied with the very values that it tried', async () => {
  const jid = await send('web1', 'state.apply', 'version', 'pillar={version: 2.0}', 'test=1')
  const page = await site.openAs('alice', `#/jobs/${jid}/web1`)
  await textOf(page.locator('.heading .about')).toMatch(/^would change\s+Dry run/)
  await link(page, 'Jobs').last().click()
  await textOf(page.getByRole('row').nth(1)).toMatch(/\{version: 2\.0\}.*1 would change/s)
  await page.goto(`${site.address}#/jobs/${jid}`)
  await button(page, 'Go on to apply').click()
  await confirm(page, 'Apply to 1 minion', 'Apply')
  await region(page, '1 changed').waitFor()
  expect(readFileSync(fileOn('web1', 'version'), 'utf8')).toBe('v2.0\n')
})

test('test=True that is typed by hand leads on to a real run', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'db1', 'state.apply', "version test=True pillar='{version: 3}'")
  await button(page, 'Dry run').click({ trial: true })
  await button(page, 'Apply to 1 minion').click({ force: true })
  await alert(page).toContain('test=True makes this a dry run')
  await button(page, 'Dry run').click()
  await button(page, 'Go on to apply').click()
  await confirm(page, 'Apply to 1 minion', 'Apply')
  await region(page, '1 changed').waitFor()
  expect(readFileSync(fileOn('db1', 'version'), 'utf8')).toBe('v3\n')
})

test('"Dry run" changes nothing, whatever is typed for test', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'web2', 'state.apply', "version test=0x0 pillar='{version: 4}'")
  await button(page, 'Dry run').click()
  await region(page, '1 would change').waitFor()
  expect(existsSync(fileOn('web2', 'version'))).toBe(false)
})

test('a command keeps its line breaks when it is edited', async () => {
  const page = await site.openAs('alice', `#/run?from=${await send('web1', 'cmd.run', 'echo one\necho two')}`)
  await field(page, 'Arguments').press('Control+End')
  await page.keyboard.press('Shift+Enter')
  await page.keyboard.type('cwd=/')
  await confirm(page, 'Run on 1 minion', 'Run')
  await textOf(region(page, '1 succeeded')).toMatch(/\none\ntwo$/)
})

test('a job that waits for a minion that is away stays open, and can be cancelled from the keyboard', async () => {
  await addKey(site.master, 'away', 'accepted')
  const jid = await send('--ttl', '3600', '-L', 'web1,away', 'test.ping')
  const page = await site.openAs('alice', `#/jobs/${jid}`)
  await page.getByText('Open: 1 of 2 minions done').waitFor()
  // One with no time of its own is given up on, and by then so would the first have been.
  await site.master.brine('-t', '2', 'away', 'test.ping')
  await textOf(region(page, 'Progress')).toMatch(/^Open: .*1 not connected.*within 60 min/s)
  await button(page, 'Cancel the job').press('Enter')
  await page.getByRole('dialog').getByRole('button', { name: 'Cancel the job' }).press('Enter')
  await region(page, '1 cancelled').waitFor()
  await soon(() => focused(page)).toBe('Run again')
})

test('a job that is opened late is timed from its start, and its output has no colour codes', async () => {
  const wait = `touch started; for n in $(seq 900); do [ -e gate ] && break; printf '\\033[31mred\\033[0m\\n'; sleep 0.1; done`
  const jid = await send('web*', 'cmd.run', `cd {{ grains.home }}; ${wait}`, 'template=jinja')
  const ids = ['web1', 'web2']
  await until('the job to start', () => ids.every((id) => existsSync(fileOn(id, 'started'))))
  const startedBy = performance.now()
  const page = await site.openAs('alice')
  await until('the job to be a few seconds old', () => performance.now() - startedBy > 2500)
  const openedAfterMs = performance.now() - startedBy
  await page.goto(`${site.address}#/jobs/${jid}`)
  await textOf(page.getByRole('log')).toContain('red')
  // Counted from the page's opening, neither time could ever catch up with this.
  const lag = async () => {
    const times = (await region(page, 'Running longest').innerText()).matchAll(/^(\d+) s$/gm)
    return Array.from(times, ([, seconds]) => performance.now() - startedBy - seconds * 1000 < openedAfterMs)
  }
  await soon(lag).toEqual([true, true])
  for (const id of ids) writeFileSync(fileOn(id, 'gate'), '')
  await page.getByText('Ended on 2 minions').waitFor()
  for (const part of [page.getByRole('log'), region(page, /succeeded$/).first()])
    expect(await part.innerText()).not.toContain('[31m')
})

test('the next user finds nothing of the last by going back', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'db1', 'test.arg', 'password=hunter2hunter2')
  await confirm(page, 'Run on 1 minion', 'Run')
  await page.getByText('Ended on 1 minion').waitFor()
  // The browser's history keeps each title.
  await soon(() => page.title()).toBe('test.arg · Brine')
  await page.evaluate(() =>
    addEventListener('pagehide', () =>
      sessionStorage.setItem('kept', document.querySelectorAll('header, main').length),
    ),
  )
  await page.goto(`${site.address}?another-document`)
  expect(await page.evaluate(() => sessionStorage.getItem('kept'))).toBe('0')
  await button(page, 'Sign out').click()
  await heading(page).toBe('Sign in to Brine')
  await site.signIn(page, 'bob')
  await heading(page).toBe('Fleet')
  for (const step of [1, 2]) {
    await page.evaluate(() => {
      document.querySelector('h1').dataset.seen = 'yes'
      addEventListener('popstate', () => delete document.querySelector('h1').dataset.seen)
    })
    await page.evaluate(() => void setTimeout(() => history.back()))
    await page.locator('h1:not([data-seen])').waitFor()
    await heading(page).toBe('Fleet')
    expect(await page.evaluate(() => location.hash + JSON.stringify(history.state)), `step ${step}`).not.toMatch(
      /db1|hunter2|alice/,
    )
  }
})

test('a search that cannot be read leaves no count and no action, and a breadcrumb keeps one that can', async () => {
  const page = await site.openAs('alice')
  await field(page, 'Target expression').fill('db*')
  await link(page, 'Run a job on 1 minion').waitFor()
  await tiles(page).click()
  await page.getByRole('navigation', { name: 'Breadcrumb' }).getByRole('link').click()
  await soon(() => field(page, 'Target expression').inputValue()).toBe('db*')
  await field(page, 'Target expression').fill('web* and')
  await page.getByRole('alert').waitFor()
  expect(await page.getByRole('link', { name: /^Run a job/ }).count()).toBe(0)
  expect(await region(page, 'Minions').innerText()).not.toMatch(/db1|1 of/)
})

test('what a user may not see is not passed off as not being there', async () => {
  const page = await site.openAs('bob')
  await tileNames(page).toEqual(['db1, connected', 'web1, connected', 'web2, connected'])
  expect(await page.getByRole('main').innerText()).not.toMatch(/no highstate/i)
  await tiles(page).first().click()
  for (const name of ['Last highstate', 'Grains']) await textOf(region(page, name)).toContain('You may not see this')
  await link(page, 'Drift').click()
  await textOf(region(page, 'Drift')).toContain('3 that you may not see')
})

test('the form works or says why not, and an error goes with what it was about', async () => {
  const page = await site.openAs('bob', '#/run')
  for (const fun of ['state apply', 'ping', '']) {
    await fillJob(page, 'web1', fun)
    await page.keyboard.press('Enter')
    await alert(page).toContain('module.function')
  }
  await fillJob(page, 'web1', 'cmd.run', 'id')
  await confirm(page, 'Run on 1 minion', 'Run')
  await alert(page).toContain('cmd.run')
  await fillJob(page, 'web1', 'test.ping')
  await soon(() => page.getByRole('alert').count()).toBe(0)
  await field(page, 'At a time').fill('some')
  await page.getByText('takes All, a count').waitFor()
  await field(page, 'At a time').fill('All')

  let isHeld = true
  await page.route('**/v1/targets', (route) => until('the press', () => !isHeld).then(() => route.continue()))
  await field(page, 'Target').fill('web*')
  await page.keyboard.press('Enter')
  isHeld = false
  const run = page.getByRole('dialog', { name: 'Run on 2 minions?' }).getByRole('button', { name: 'Run' })
  await run.waitFor()
  await addKey(site.master, 'web3', 'accepted')
  await run.click()
  await alert(page).toContain('matches other minions by now')
  await confirm(page, 'Run on 3 minions', 'Run')
  await region(page, '2 succeeded').waitFor()
})

test('keys are offered one by one as the grant has it, and one that is gone does not stop the rest', async () => {
  const ids = ['app1', 'app2', 'app3', 'app4', 'other']
  const fingerprints = await Promise.all(ids.map((id) => addKey(site.master, id, 'pending')))
  const page = await site.openAs('bob', '#/keys')
  const actions = () =>
    page
      .getByRole('table')
      .getByRole('button')
      .evaluateAll((all) => all.map((each) => each.ariaLabel))
  await soon(actions).toEqual(ids.slice(0, 4).map((id) => `Accept ${id}`))
  await field(page, 'Filter by id').fill('a*[1-4]')
  await button(page, 'Accept the 4 shown').click()
  const dialog = page.getByRole('dialog')
  for (const each of fingerprints.slice(0, 4)) await textOf(dialog).toContain(each)
  await site.master.key('-y', '-a', 'app2')
  await dialog.getByRole('button', { name: 'Accept' }).click()
  await page.getByText('Accepted 3 keys.').waitFor()
  await alert(page).toContain('Left out app2')
  const { keys } = await site.master.client.ask('keys', {})
  expect(keys.filter(({ state }) => state === 'pending')).toMatchObject([{ id: 'other' }])
})

test('a second machine that claims an id is counted in every view, and can take the place of the first', async () => {
  await addKey(site.master, 'rebuilt', 'accepted')
  const { publicKey } = new KeyPair()
  await site.master.client.ask('addKey', { id: 'rebuilt', state: 'pending', publicKey })
  const page = await site.openAs('alice')
  await link(page, 'Keys 1 denied').click()
  await link(page, 'Review the denied key').click()
  await page.getByText('If the host was rebuilt').waitFor()
  await confirm(page, 'Replace rebuilt', 'Replace')
  await link(page, 'Keys').waitFor()
  const keys = (await site.master.client.ask('keys', {})).keys.filter(({ id }) => id === 'rebuilt')
  expect(keys.map((key) => [key.state, [...key.publicKey]])).toEqual([['accepted', [...publicKey]]])
})

test('the focus stays when a minion joins, and when the last page of the history is reached', async () => {
  const page = await site.openAs('alice', '', { viewport: { width: 700, height: 900 } })
  await page.locator('[data-id=web1]').focus()
  await addKey(site.master, 'a-newcomer', 'accepted')
  await soon(() => tiles(page).count()).toBe(4)
  expect(await focused(page)).toMatch(/^web1/)

  await page.route('**/v1/jobs', (route) => route.continue({ url: `${route.request().url()}?limit=1` }))
  await link(page, 'Jobs').click()
  await link(page, 'Older').click({ trial: true })
  await link(page, 'Older').press('Enter')
  await soon(() => page.getByRole('row').count()).toBeGreaterThan(2)
  expect(await focused(page)).toBe('Older')
})

test('at 320 px, a report names a timeout and shows the ends of long ids', async () => {
  const jid = await send('web1', 'state.apply', 'slow')
  const page = await site.openAs('alice', `#/jobs/${jid}/web1`, { viewport: { width: 320, height: 700 } })
  await textOf(page.getByRole('button', { name: /^First failure/ })).toContain('Timed out after 0.1 seconds')
  await expectToFit(page)
  const ends = page.getByRole('option').locator('.ends bdi')
  await ends.first().scrollIntoViewIfNeeded()
  const isEndInView = (end: Element) =>
    end.getBoundingClientRect().right <= end.closest('.what').getBoundingClientRect().right + 1
  for (const name of ['alpha', 'beta']) expect(await ends.filter({ hasText: name }).evaluate(isEndInView)).toBe(true)
})

test('while the master is away there is no verdict and no action, and no error stays once it is back', async () => {
  await addKey(site.master, 'late', 'pending')
  const [health, keys] = await Promise.all(['#/health', '#/keys'].map((hash) => site.openAs('alice', hash)))
  await region(health, 'Checks').getByRole('table').waitFor()
  await button(keys, 'Accept late').click()
  await site.stop()
  await keys.getByRole('dialog').getByRole('button', { name: 'Accept' }).click()
  await keys.getByRole('alert').waitFor()
  expect(await button(keys, 'Accept late').isDisabled()).toBe(true)
  await health.getByText('No verdict').waitFor()
  expect(await health.getByRole('main').innerText()).not.toMatch(/checks pass|Needs attention|has been up/)

  await site.start()
  await region(health, 'Checks').getByRole('table').waitFor()
  await soon(() => button(keys, 'Accept late').isEnabled()).toBe(true)
  expect(await keys.getByRole('alert').count()).toBe(0)
})
