// One operator's visit to one fleet: each test goes on from where the one before left it.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { ALL_PERMISSIONS } from '../../scripts/fleet/console-access.ts'
import { json, QUICK, until } from '../support/fleet.ts'
import {
  button,
  confirm,
  fillJob,
  focused,
  heading,
  region,
  type Site,
  START_PATIENCE_MS,
  soon,
  startSite,
  tabTo,
  textOf,
  tileNames,
  tiles,
} from './site.ts'

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>'
/** An id may hold anything but a slash, a comma or a wildcard, and so also what means something in an address. */
const ODD = '<img src=x onerror=alert(3)> 100% #1&'

const STATES = {
  'top.sls': "base: {'*': [site]}",
  'site.sls': `
motd:
  file.managed:
    - name: {{ grains.home }}/motd
    - contents: {{ grains.note | json }}
{% if grains.role == 'db' %}
warm-up:
  cmd.run:
    - name: sleep 1
migrate:
  cmd.run:
    - name: cat {{ grains.home }}/motd >&2; exit 3
    - require: [file: motd]
serve:
  test.nop:
    - require: [cmd: migrate]
{% endif %}
`,
}

let site: Site
const homeOf = (role: string) => join(site.fleet.folder, 'minions', role === 'db' ? 'odd' : 'web1')

async function expectNoMarkup(page: Page): Promise<void> {
  expect(await page.locator('main :is(img, script, b), dialog :is(img, script, b)').count()).toBe(0)
}

function startMinion(name: string, id: string, role: string) {
  const grains = { role, home: homeOf(role), note: role === 'db' ? MARKUP : 'welcome', [MARKUP]: [MARKUP] }
  site.fleet.addMinion(name, { ...QUICK, id, grains, acceptance_wait_time: 0.2 }).launch()
  writeFileSync(join(homeOf(role), 'motd'), 'old news\n')
}

beforeAll(async () => {
  site = await startSite(STATES, { alice: ALL_PERMISSIONS, bob: [{ 'web*': ['test.ping'] }] })
  await site.start()
}, START_PATIENCE_MS)
afterAll(() => site?.close())

test('signing in leads to the view that was asked for, and signing out ends the session', async () => {
  const page = await site.open('#/jobs')
  await site.signIn(page, 'alice', 'a guess')
  await textOf(page.getByRole('alert')).toBe('The user or the password is wrong.')
  await site.signIn(page, 'alice')
  await page.getByText('No jobs to show').waitFor()
  await page.getByRole('link', { name: 'Fleet' }).click()
  await page.getByText('No minions yet').waitFor()

  await button(page, 'Sign out').click()
  await heading(page).toBe('Sign in to Brine')
  await page.reload()
  await heading(page).toBe('Sign in to Brine')
})

test('keys appear as they are offered, with their fingerprints, to accept or reject', async () => {
  const page = await site.openAs('alice', '#/keys')
  await page.getByText('No pending keys').waitFor()
  for (const [name, id, role] of [
    ['web1', 'web1', 'web'],
    ['web2', 'web2', 'web'],
    ['odd', ODD, 'db'],
  ])
    startMinion(name, id, role)
  const stranger = site.fleet.addMinion('stranger', QUICK)
  stranger.launch()
  await page.getByRole('link', { name: 'Keys 4 pending' }).waitFor()
  const { local: fingerprint } = json(await stranger.call('--local', 'key.finger', '--out=json'))
  await textOf(page.getByRole('row', { name: /^stranger/ })).toContain(fingerprint)

  await button(page, 'Reject stranger').click()
  await page.keyboard.press('Escape')
  await confirm(page, `Accept ${ODD}`, 'Accept')
  await page.getByText(`Accepted the key of ${ODD}.`).waitFor()
  await expectNoMarkup(page)
  await confirm(page, 'Reject stranger', 'Reject')
  await confirm(page, 'Accept the 2 shown', 'Accept')
  await page.getByText('No pending keys').waitFor()
  const { keys } = await site.master.client.ask('keys', {})
  expect(Object.fromEntries(keys.map(({ id, state }) => [id, state]))).toEqual({
    [ODD]: 'accepted',
    web1: 'accepted',
    web2: 'accepted',
    stranger: 'rejected',
  })
  await stranger.stop()

  await page.getByRole('link', { name: 'Fleet' }).click()
  await tileNames(page).toEqual([`${ODD}, no highstate`, 'web1, no highstate', 'web2, no highstate'])
  await site.master.sees(ODD, 'web1', 'web2')
})

test('a highstate is previewed and tried dry, with like results folded, and its arguments lead on to applying it', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'G@role:web and', 'state.apply', `pillar='{db_password: hunter2hunter2}'`)
  await region(page, 'The target matches').getByRole('alert').waitFor()
  expect(await button(page, 'Dry run').isDisabled()).toBe(true)
  await page.getByLabel('Target', { exact: true }).fill('G@role:web')
  await soon(() => region(page, 'The target matches').getByRole('listitem').allInnerTexts()).toEqual(['web1', 'web2'])
  await button(page, 'Dry run').click()

  await page.getByText('Ended on 2 minions').waitFor()
  await textOf(region(page, '2 would change')).toMatch(/web1\s+web2[\s\S]*-old news\n\+welcome/)
  expect(readFileSync(join(homeOf('web'), 'motd'), 'utf8')).toBe('old news\n')
  await button(page, 'Go on to apply').click()
  await page.reload()
  await textOf(page.locator('form code')).toBe(`brine -C G@role:web state.apply 'pillar={db_password: "**********"}'`)
  expect(page.url()).not.toContain('hunter2')

  // The master has the secret. Its mask must not be sent in its place once the call is edited.
  await soon(() => button(page, 'Apply to 2 minions').isEnabled()).toBe(true)
  await page.getByLabel('Arguments').fill(`site 'pillar={db_password: "**********"}'`)
  await page.getByText('was masked').waitFor()
  expect(await button(page, 'Apply to 2 minions').isDisabled()).toBe(true)
})

test('a highstate is applied, and its failure read, with what the minion said as text', async () => {
  const page = await site.openAs('alice')
  await page.getByRole('link', { name: 'Run a job' }).click()
  await confirm(page, 'Apply to 3 minions', 'Apply')
  await page.getByText('Ended on 3 minions').waitFor()
  expect(readFileSync(join(homeOf('web'), 'motd'), 'utf8')).toBe('welcome\n')
  const failed = region(page, '1 failed')
  await textOf(failed).toMatch(/migrate[\s\S]*retcode\s+3/)
  await failed.getByRole('button', { name: 'Show 3 more' }).click()
  await textOf(failed).toContain(`+${MARKUP}`)
  await expectNoMarkup(page)

  await failed.getByRole('link', { name: ODD }).click()
  await heading(page).toBe(`Report of ${ODD}`)
  await textOf(page.getByRole('button', { name: /^First failure/ })).toContain('migrate')
  // That is warm-up, unless the machine is very busy.
  const [{ jid }] = await site.master.client.ask('latestHighstates', {})
  const stored = json(await site.master.run('jobs.lookup_jid', jid, '--out=json'))[ODD]
  const [slowest] = Object.values(stored).sort((a, b) => b.duration - a.duration)
  await textOf(page.getByRole('button', { name: /^Slowest state/ })).toContain(slowest.__id__)
  const detail = region(page, 'Selected state')
  expect(await detail.innerText()).toMatch(/^migrate\s+failed[\s\S]*retcode\s+3/)
  expect(await detail.innerText()).toContain(MARKUP)
  await textOf(detail.getByRole('list', { name: 'Its requisites' })).toMatch(/^motd\s+require$/)
  await expectNoMarkup(page)

  await detail.getByRole('button', { name: 'serve' }).click()
  await page.reload()
  await textOf(detail).toMatch(/^serve\s+blocked/)
  await page.goBack()
  await failed.waitFor()
})

test("a minion's page has its grains, its last highstate and its history", async () => {
  const page = await site.openAs('alice')
  await tileNames(page).toContain(`${ODD}, failed`)
  await page.getByLabel('Target expression').fill('G@role:db')
  await tileNames(page).toEqual([`${ODD}, failed`])
  await tiles(page).click()
  await heading(page).toBe(ODD)
  await textOf(region(page, 'Last highstate')).toMatch(/2 of 4 failed[\s\S]*migrate/)
  await textOf(region(page, 'History')).toMatch(/state\.apply\s+failed\s+api:alice/)
  await page.getByLabel('Filter grains').fill('onerror=alert(1)')
  await soon(() => region(page, 'Grains').getByRole('term').allInnerTexts()).toEqual([MARKUP, 'note'])
  await expectNoMarkup(page)

  await page.goBack()
  await tileNames(page).toEqual([`${ODD}, failed`])
})

test('a job is sent and a report read with the keyboard alone', async () => {
  const page = await site.openAs('alice')
  const { keyboard } = page
  await tiles(page).nth(2).waitFor()
  await keyboard.press('/')
  expect(await focused(page)).toBe('Target expression')
  await tabTo(tiles(page).first())
  await keyboard.press('End')
  await soon(() => focused(page)).toMatch(/^web2/)
  await keyboard.press('Home')
  await soon(() => focused(page)).toBe(`${ODD}, failed`)
  await keyboard.press('Enter')

  await tabTo(page.getByRole('link', { name: 'Open the timeline' }))
  await keyboard.press('Enter')
  await tabTo(page.getByRole('listbox'))
  await keyboard.press('ArrowUp')
  await textOf(page.getByRole('listbox').getByRole('option', { selected: true })).toContain('warm-up')
  await keyboard.press('Home')
  await textOf(region(page, 'Selected state')).toContain('-old news')

  await page.goBack()
  await tabTo(page.getByRole('link', { name: 'Run a job' }))
  await keyboard.press('Enter')
  await tabTo(page.getByLabel('Function'))
  await keyboard.type('test.echo')
  await tabTo(page.getByLabel('Arguments'))
  await keyboard.type('"two words"')
  await button(page, 'Run on 1 minion').waitFor()
  await keyboard.press('Enter')
  await soon(() => focused(page)).toBe('Go back')
  await keyboard.press('Tab')
  await keyboard.press('Enter')
  await textOf(region(page, '1 succeeded')).toContain('two words')
})

test('a running job shows its output as it comes, and can be cancelled', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'web1', 'cmd.run', `'for n in $(seq 500); do echo "<b>tick</b>"; sleep 0.2; done'`)
  await confirm(page, 'Run on 1 minion', 'Run')
  await textOf(page.getByRole('log')).toContain('<b>tick</b>')
  await textOf(region(page, 'Running longest')).toContain('web1')
  await expectNoMarkup(page)
  await confirm(page, 'Cancel the job', 'Cancel the job')
  await region(page, '1 cancelled').waitFor()
})

test('a tree that does not compile shows why, and can be tried again where it failed', async () => {
  const page = await site.openAs('alice', '#/run')
  await fillJob(page, 'web*', 'state.apply', 'no-such-sls')
  await button(page, 'Dry run').click()
  await textOf(region(page, '2 failed')).toMatch(/No matching sls found for 'no-such-sls'/)
  await button(page, 'Try again on these').click()
  await textOf(page.locator('form code')).toBe('brine --list web1,web2 state.apply no-such-sls')
})

test("the health view draws the master's samples and checks", async () => {
  const page = await site.openAs('alice', '#/health')
  await region(page, 'Minions connected').getByRole('img', { name: 'Minions connected: at most 3' }).waitFor()
  await textOf(region(page, 'Lanes')).toContain('heartbeat')
  await textOf(region(page, 'Checks')).toContain('3 of 3 connected')
})

test('a user sees only what their permissions cover, and is told why not more', async () => {
  const page = await site.openAs('bob')
  await soon(() => tiles(page).count()).toBe(2)
  const sections = page.getByRole('navigation', { name: 'Sections' }).getByRole('link')
  expect(await sections.allInnerTexts()).toEqual(['Fleet', 'Run', 'Jobs', 'Drift'])
  for (const hash of ['#/keys', '#/health']) {
    await page.goto(site.address + hash)
    await soon(async () => `#/${(await page.title()).toLowerCase()}`).toContain(hash)
    await page.getByText('You do not have permission').waitFor()
  }
  await page.goto(`${site.address}#/run`)
  await fillJob(page, 'web1', 'cmd.run', 'id')
  await confirm(page, 'Run on 1 minion', 'Run')
  await textOf(page.getByRole('alert')).toContain('cmd.run')
})

test('an address that leads nowhere says so', async () => {
  const page = await site.openAs('alice')
  for (const [hash, words] of [
    ['#/jobs/20200101000000000000', 'Not found'],
    ['#/%E0%A4%A', 'There is no such page'],
    ['#/minions/nobody', 'Not found'],
  ]) {
    await page.goto(site.address + hash)
    await page.getByRole('heading', { name: words }).waitFor()
  }
})

test('no view is wider than a phone, and the theme follows the system until one is chosen', async () => {
  const page = await site.openAs('alice', '', { viewport: { width: 360, height: 700 }, colorScheme: 'dark' })
  const [{ jid }] = await site.master.client.ask('latestHighstates', {})
  const odd = encodeURIComponent(ODD)
  await page.route('**/v1/health*', async (route) => {
    const health = await (await route.fetch()).json()
    const swamped = { served: 12_345_678, waiting: 123_456, busy: 1_234_567, waitMs: 123_456 }
    for (const { lanes } of health.samples) Object.assign(lanes.heartbeat, swamped)
    await route.fulfill({ json: health })
  })
  const views = {
    '#/jobs': 'state.apply',
    '#/keys?state=accepted': 'web1',
    [`#/jobs/${jid}`]: '+welcome',
    '#/run?tgt=*': 'web2',
    [`#/minions/${odd}`]: 'retcode',
    '#/health': '12,345,678',
    [`#/jobs/${jid}/${odd}`]: 'First failure',
    '#/': 'api:alice',
  }
  for (const [hash, words] of Object.entries(views)) {
    await page.goto(site.address + hash)
    await textOf(page.getByRole('main')).toContain(words)
    expect(await page.evaluate(() => document.documentElement.scrollWidth), hash).toBeLessThanOrEqual(360)
  }
  await page.unrouteAll({ behavior: 'ignoreErrors' })

  const redOfPage = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)))
  expect(await redOfPage()).toBeLessThan(50)
  await page.getByLabel('Theme').selectOption('light')
  await page.reload()
  await soon(redOfPage).toBeGreaterThan(200)
})

test('5,000 tiles are one tab stop, and only those near the screen are drawn', async () => {
  const page = await site.openAs('alice')
  const minions = Array.from({ length: 5000 }, (_, n) => ({
    id: `node${n}`,
    connected: n !== 4321,
    kind: n === 4321 ? 'salt' : 'brine',
  }))
  await page.route('**/v1/fleet', (route) => route.fulfill({ json: { minions } }))
  await page.getByText('5,000 minions, 4,999 connected, 1 on Salt').waitFor()
  const first = page.locator('[data-id=node0]')
  await tabTo(first)
  expect(await tabTo(page.getByRole('link', { name: 'All jobs' }))).toBe(1)

  await page.getByLabel('Cards').check()
  await tabTo(first)
  await page.keyboard.press('End')
  await soon(() => focused(page)).toBe('node4999, no highstate')
  await page.locator('[data-id=node4990]').waitFor()
  expect(await tiles(page).count()).toBeLessThan(200)
  await button(page, '1 offline').click()
  await tileNames(page).toEqual(['node4321, offline, Salt minion'])
  await button(page, '1 offline').click()
  await page.getByRole('radio', { name: 'Salt' }).check()
  await tileNames(page).toEqual(['node4321, offline, Salt minion'])
  await page.getByText('brine-run migrate.minions').waitFor()
})

test('a job is watched across a restart of the master, which the page tells of', async () => {
  const page = await site.openAs('alice', '#/run')
  const [started, gate] = ['started', 'gate'].map((name) => join(site.fleet.folder, name))
  const wait = `touch ${started}; for n in $(seq 900); do [ -e ${gate} ] && break; sleep 0.1; done; echo let through`
  await fillJob(page, 'web1', 'cmd.run', `'${wait}'`)
  await confirm(page, 'Run on 1 minion', 'Run')
  await region(page, 'Running longest').waitFor()
  await until('the job to start', () => existsSync(started))

  await site.stop()
  const banner = page.getByText('The master has not answered')
  await banner.waitFor()
  await textOf(region(page, 'Progress')).toContain('Open: 0 of 1 minion done')
  writeFileSync(gate, '')
  await site.start()
  await textOf(region(page, '1 succeeded')).toContain('let through')
  await banner.waitFor({ state: 'hidden' })
})

test('a session that ends takes everything off the page, and signing in again goes back', async () => {
  const page = await site.openAs('alice', '#/minions/web1')
  await region(page, 'Grains').waitFor()
  await page.request.post(new URL('../logout', site.address).href, { data: {} })
  await page.getByText('Your session has ended').waitFor()
  expect(await page.locator('body').innerText()).not.toContain('web1')
  await site.signIn(page, 'alice')
  await heading(page).toBe('web1')
})
