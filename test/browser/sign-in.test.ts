import { afterAll, beforeAll, expect, test } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { startProvider } from '../support/openid-provider.ts'
import { type Site, START_PATIENCE_MS, startSite, textOf } from './site.ts'

let site: Site
let provider: Awaited<ReturnType<typeof startProvider>>

beforeAll(async () => {
  site = await startSite({}, { alice: ['.*'] })
  provider = await startProvider(site.address.replace('/console/', ''))
  await site.start({
    ...provider.settings({ 'auth.oidc.label': 'Example ID' }),
    // Nothing listens there.
    'auth.ldap.uri': `ldap://127.0.0.1:${await freePortPair()}`,
    'auth.ldap.binddn': 'uid={{ username }},dc=example',
    external_auth: { ldap: { 'sre%': ['.*'] }, brine: { alice: ['.*'] }, oidc: { 'sre%': ['@observe'] } },
    eauth_recheck_seconds: 0.1,
  })
}, START_PATIENCE_MS)
afterAll(async () => {
  provider?.close()
  await site?.close()
})

test('a directory that is down is named, and another kind of account still signs in', async () => {
  const page = await site.open()
  await page.getByLabel('Account').selectOption('ldap')
  await site.signIn(page, 'alice')
  await textOf(page.getByRole('alert')).toContain('The LDAP directory is not available')
  await page.getByLabel('Account').selectOption('brine')
  await site.signIn(page, 'alice')
  await page.getByRole('button', { name: 'Sign out' }).waitFor()
})

test('the provider signs a user in to the view that they asked for, until they leave the group', async () => {
  // A second tab, since the first may not leave the console's origin.
  const page = await (await site.open()).context().newPage()
  async function signIn(user: string, groups: string[]) {
    provider.signInAs(user, { groups })
    await page.getByRole('link', { name: 'Sign in with Example ID' }).click()
    await page.getByRole('link', { name: 'Continue' }).click()
  }
  await page.goto(`${site.address}#/jobs`)
  await signIn('stranger', [])
  await textOf(page.getByRole('alert')).toContain('grants you nothing')
  expect(page.url()).toBe(`${site.address}#/jobs`)

  await page.context().clearCookies()
  await signIn('ada', ['sre'])
  await page.getByText('No jobs to show').waitFor()
  provider.accounts.set('ada', { groups: [] })
  await page.getByText('Your session has ended').waitFor()
})
