import { expect, test } from 'vitest'
import { startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health } from '../../support/jobs.ts'
import { dial } from '../../support/peer.ts'
import { linkThrough } from './link.ts'
import { expectWaitsOfAtLeast, firstOf } from './waits.ts'

test('attempts to reach a master back off from recon_default to recon_max', async () => {
  const { proxy } = await startFleetBehindProxy()
  const { link } = await linkThrough(proxy, { recon_default: 20, recon_max: 160, recon_randomize: false })
  proxy.refuse()
  link.start()
  // Without the ceiling, this many would take ten minutes.
  expectWaitsOfAtLeast(await firstOf(16, () => proxy.dials('bus')), [20, 40, 80, ...Array(12).fill(160)])
})

test('they back off too when each connection is lost just after its sign-in', async () => {
  const { proxy } = await startFleetBehindProxy()
  const settings = { recon_default: 50, recon_max: 400, recon_randomize: false, random_reauth_delay: 0 }
  const { link } = await linkThrough(proxy, settings)
  link.start()
  while (proxy.dials().length < 5) {
    await link.request('owed', { after: '' }, { persist: true })
    proxy.cut()
  }
  expectWaitsOfAtLeast(proxy.dials().slice(0, 5), [50, 100, 200, 400])
})

test('attempts to reach the bus alone back off', async () => {
  const settings = { recon_default: 50, recon_max: 800, recon_randomize: false }
  const { proxy } = await startFleetBehindProxy({ minions: { web1: settings } })
  const before = proxy.dials('bus').length
  proxy.refuse('bus')
  expectWaitsOfAtLeast(await firstOf(5, () => proxy.dials('bus').slice(before)), [50, 100, 200, 400])
})

test('random_reauth_delay holds a minion back after its master went away, but not after a deadline', async () => {
  const { proxy } = await startFleetBehindProxy()
  const settings = { random_reauth_delay: 2e6, request_channel_timeout: 1, request_channel_tries: 1 }
  const { link } = await linkThrough(proxy, settings)
  const { connection } = await link.startNow()
  proxy.vanish()
  await expect(connection.request('heartbeat', {}, 50)).rejects.toMatchObject({ fault: 'deadline' })
  await link.request('owed', { after: '' }, { persist: true })

  const dials = proxy.dials().length
  proxy.cut()
  await expect(link.request('owed', { after: '' })).rejects.toMatchObject({ code: 'unavailable' })
  await expect(link.request('owed', { after: '' })).rejects.toMatchObject({ fault: 'deadline' })
  expect(proxy.dials()).toHaveLength(dials)
})

test('auth_timeout ends a sign-in that gets no answer', async () => {
  const { fleet, proxy } = await startFleetBehindProxy()
  const { link, credentials } = await linkThrough(proxy, { auth_timeout: 0.2 })
  proxy.freeze()
  await expect(link.startNow()).rejects.toThrow(/bus .* cannot be reached/)
  await credentials.pin({ key: (await dial(fleet.port)).masterKey, epoch: 0 })
  await expect(link.startNow()).rejects.toThrow(/did not answer within 0.2 s/)
})

test('a request is made request_channel_tries times, each for request_channel_timeout', async () => {
  const { proxy } = await startFleetBehindProxy()
  const { link } = await linkThrough(proxy, { request_channel_timeout: 0.2, request_channel_tries: 4 })
  await link.startNow()
  proxy.freeze()
  const askedAt = performance.now()
  await expect(link.request('owed', { after: '' })).rejects.toThrow(/did not answer within 0.2 s/)
  expectWaitsOfAtLeast([askedAt, performance.now()], [4 * 200])
})

test('a pending minion asks again after acceptance_wait_time, up to its maximum, on one connection', async () => {
  const { master, proxy } = await startFleetBehindProxy({ master: { auto_accept: false } })
  const { link } = await linkThrough(proxy, { acceptance_wait_time: 0.02, acceptance_wait_time_max: 0.32 })
  const startedAt = performance.now()
  link.start()
  // Each attempt is two requests, and jitter may halve a wait.
  await until('15 attempts', async () => (await health(master)).lanes.signIn.served >= 30)
  expectWaitsOfAtLeast([startedAt, performance.now()], [(20 + 40 + 80 + 160 + 10 * 320) / 2])
  expect(proxy.dials()).toHaveLength(1)
})
