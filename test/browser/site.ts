import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core'
import { expect, onTestFailed, onTestFinished } from 'vitest'
import { addUser, configureConsole, consoleIsReady } from '../../scripts/fleet/console-access.ts'
import { Fleet, type Minion, type Settings } from '../../scripts/fleet/fleet.ts'
import { RedisGroup } from '../../scripts/fleet/redis.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { killJobs, QUICK } from '../support/fleet.ts'
import { type Files, writeFiles } from '../support/scratch.ts'
import { startProxy } from './proxy.ts'

/** Only ends a wait that would never end. */
const PATIENCE_MS = 60_000
/** The same for the start of a site, which may be a dozen processes. */
export const START_PATIENCE_MS = 300_000

function launchChromium() {
  const places = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'))
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync)
  if (executablePath === undefined) throw new Error('Install chromium, or set CHROMIUM to the path of one.')
  // Users' browsers have the back/forward cache, which Playwright would turn off.
  const ignoreDefaultArgs = ['--disable-back-forward-cache']
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'], ignoreDefaultArgs })
}

export type Site = Awaited<ReturnType<typeof startSite>>

/** One master, or two with Redis behind a TLS proxy. */
type Deployment = 'single' | 'cluster'

/** The masters that serve the console, and a browser, for all the tests of a file. BRINE_TEST_CONSOLE overrides `usual`. */
export async function startSite(states: Files, users: Record<string, Plain>, usual: Deployment = 'single') {
  const deployment = process.env.BRINE_TEST_CONSOLE || usual
  expect(deployment, 'BRINE_TEST_CONSOLE').toBeOneOf(['single', 'cluster'])
  const isCluster = deployment === 'cluster'
  const browser = await launchChromium()
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'brine-')))
  mkdirSync(join(folder, 'redis'))
  const redis = isCluster ? await RedisGroup.start(join(folder, 'redis')) : undefined
  // Beside a browser that is starting, a busy machine may keep Redis silent for longer than the default.
  const store = redis && { ...redis.settings, redis_timeout: 20 }
  const fleet = await Fleet.create(folder, { worker_threads: 1, ...store })
  const masters = await fleet.masters(isCluster ? 2 : 1)
  const { master } = fleet
  const minions: Minion[] = []
  const passwords: Record<string, string> = {}
  writeFiles(fleet.states, states)
  const direct: string[] = []
  for (const each of masters) direct.push(await configureConsole(each, users))
  const proxy = isCluster
    ? await startProxy(
        direct.map((each) => Number(new URL(each).port)),
        folder,
      )
    : undefined
  const address = proxy?.address ?? direct[0]

  async function start(settings: Settings = {}): Promise<void> {
    await Promise.all(masters.map((each) => each.configure(settings).start()))
    await Promise.all(direct.map(consoleIsReady))
    await Promise.all(
      Object.keys(users).map(async (name) => {
        passwords[name] ??= await addUser(master, name)
      }),
    )
  }

  async function stop(): Promise<void> {
    await Promise.all(masters.map((each) => each.stop()))
  }

  /** For masters with `auto_accept`. In a cluster, the minions are shared out among them. */
  async function startMinions(...ids: string[]): Promise<void> {
    for (const id of ids) {
      const { address: own } = masters[minions.length % masters.length]
      minions.push(fleet.addMinion(id, { ...QUICK, master: own, grains: { home: join(folder, 'minions', id) } }))
    }
    await Promise.all(minions.slice(-ids.length).map((minion) => minion.start()))
    await Promise.all(masters.map((each) => each.sees(...ids)))
  }

  /** A page in a new profile. The test fails if it reaches outside the API, opens a dialog or logs an error. */
  async function open(hash = '', options: BrowserContextOptions = {}): Promise<Page> {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 900 },
      ignoreHTTPSErrors: true,
      ...options,
    })
    const page = await context.newPage()
    const troubles = watchForTrouble(page, new URL('..', address).href)
    page.setDefaultTimeout(PATIENCE_MS)
    onTestFailed(() => console.log(master.log))
    onTestFinished(async () => {
      await context.close()
      expect(troubles).toEqual([])
    })
    await page.goto(address + hash)
    return page
  }

  async function signIn(page: Page, user: string, password = passwords[user]): Promise<void> {
    await page.getByLabel('User').fill(user)
    await page.getByLabel('Password').fill(password)
    await page.keyboard.press('Enter')
  }

  async function openAs(user: string, hash = '', options: BrowserContextOptions = {}): Promise<Page> {
    const page = await open(hash, options)
    await signIn(page, user)
    await page.getByRole('button', { name: 'Sign out' }).waitFor()
    return page
  }

  async function close(): Promise<void> {
    await Promise.all([browser.close(), stop().then(() => fleet.destroy())])
    proxy?.close()
    await redis?.destroy()
    for (const minion of minions) killJobs(minion)
    rmSync(fleet.folder, { recursive: true, force: true, maxRetries: 5 })
  }

  return { fleet, master, masters, address, start, stop, startMinions, open, signIn, openAs, close }
}

function watchForTrouble(page: Page, root: string): string[] {
  const troubles: string[] = []
  page.on('request', (request) => {
    if (!request.url().startsWith(root)) troubles.push(`a request for ${request.url()}`)
  })
  page.on('pageerror', (error) => troubles.push(error.stack ?? error.message))
  page.on('dialog', (dialog) => {
    troubles.push(`a dialog: ${dialog.message()}`)
    void dialog.dismiss()
  })
  page.on('console', (message) => {
    // Chromium logs each refusal by the API, such as the 401 that tells the page to ask for a password.
    // While the master is stopped, that includes the page's icon.
    const isRefusal =
      /^Failed to load resource: .*(status of (40[01349]|50[23])|net::ERR_)/.test(message.text()) &&
      /^(v1\/|login|console\/icon)/.test(message.location().url.replace(root, ''))
    if (['error', 'warning'].includes(message.type()) && !isRefusal)
      troubles.push(`${message.text()} (${message.location().url})`)
  })
  return troubles
}

/** `expect` for what `look` gives, which is asked again until the assertion holds. */
export function soon<T>(look: () => T | Promise<T>) {
  return expect.poll(look, { timeout: PATIENCE_MS })
}

export function textOf(locator: Locator) {
  return soon(() => locator.innerText())
}

/** The name of what has the focus. */
export function focused(page: Page): Promise<string | undefined> {
  return page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent)
}

/** Presses Tab until `target` has the focus, and gives the number of presses. */
export async function tabTo(target: Locator): Promise<number> {
  for (let presses = 0; presses < 40; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return presses
    await target.page().keyboard.press('Tab')
  }
  throw new Error(`Tab does not reach ${target}`)
}

export const region = (page: Page, name: string | RegExp) => page.getByRole('region', { name, exact: true })
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true })
export const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true })
export const field = (page: Page, name: string) => page.getByLabel(name, { exact: true })
export const tiles = (page: Page) => page.getByRole('option').and(page.locator('a'))
export const tileNames = (page: Page) => soon(() => tiles(page).evaluateAll((all) => all.map((tile) => tile.ariaLabel)))
export const heading = (page: Page) => textOf(page.getByRole('heading', { level: 1 }))

export async function fillJob(page: Page, target: string, fun: string, words = ''): Promise<void> {
  await field(page, 'Target').fill(target)
  await field(page, 'Function').fill(fun)
  await field(page, 'Arguments').fill(words)
}

export async function confirm(page: Page, first: string, second: string): Promise<void> {
  await button(page, first).click()
  await page.getByRole('dialog').getByRole('button', { name: second, exact: true }).click()
}

/** Fails if the page scrolls sideways, or has a link or a button that the edge of the screen cuts off. */
export async function expectToFit(page: Page): Promise<void> {
  const overflowing = await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll('nav a, button, label')]
      .filter((each) => each.getBoundingClientRect().left + each.scrollWidth > innerWidth + 1)
      .map((each) => each.textContent.slice(0, 40)),
  )
  expect(overflowing, page.url()).toEqual([])
}
