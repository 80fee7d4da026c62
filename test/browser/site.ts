import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core'
import { expect, onTestFailed, onTestFinished } from 'vitest'
import { addUser, configureConsole, consoleIsReady } from '../../scripts/fleet/console-access.ts'
import { Fleet } from '../../scripts/fleet/fleet.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { type Files, writeFiles } from '../support/scratch.ts'

/** Only ends a wait that would never end. */
const PATIENCE_MS = 60_000

function launchChromium() {
  const places = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'))
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync)
  if (executablePath === undefined) throw new Error('Install chromium, or set CHROMIUM to the path of one.')
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
}

export type Site = Awaited<ReturnType<typeof startSite>>

/** A master that serves the console, and a browser, for all the tests of a file. */
export async function startSite(states: Files, users: Record<string, Plain>) {
  const browser = await launchChromium()
  const fleet = await Fleet.create(realpathSync(mkdtempSync(join(tmpdir(), 'brine-'))))
  const { master } = fleet
  const passwords: Record<string, string> = {}
  writeFiles(fleet.states, states)
  const address = await configureConsole(master, users)

  async function start(): Promise<void> {
    await master.start()
    await consoleIsReady(address)
    for (const name of Object.keys(users)) passwords[name] ??= await addUser(master, name)
  }

  /** A page in a new profile. The test fails if it reaches outside its origin, opens a dialog or logs an error. */
  async function open(hash = '', options: BrowserContextOptions = {}): Promise<Page> {
    const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options })
    const page = await context.newPage()
    const troubles = watchForTrouble(page, new URL(address).origin)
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
    await Promise.all([browser.close(), master.stop().then(() => fleet.destroy())])
    rmSync(fleet.folder, { recursive: true, force: true, maxRetries: 5 })
  }

  return { fleet, master, address, start, open, signIn, openAs, close }
}

function watchForTrouble(page: Page, origin: string): string[] {
  const troubles: string[] = []
  page.on('request', (request) => {
    if (!request.url().startsWith(`${origin}/`)) troubles.push(`a request for ${request.url()}`)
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
      /^Failed to load resource: .*(status of (40[0134]|503)|net::ERR_)/.test(message.text()) &&
      /^\/(v1\/|login|console\/icon)/.test(message.location().url.replace(origin, ''))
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
