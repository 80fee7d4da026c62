import { describe, expect, test } from 'vitest'
import { shouldEvict } from '../../../minion/link/link-error.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { type FleetSetup, startFleetBehindProxy } from '../../support/fleet.ts'
import { health, Ledger } from '../../support/jobs.ts'
import { linkThrough } from './link.ts'

const pillarRequest = (ticket: string) => ({ ticket, grains: encodeValue(new Dict()) })
const failure = (request: Promise<unknown>) =>
  request.then(
    () => expect.unreachable(),
    (error) => error,
  )

async function connected(setup?: FleetSetup, settings = {}) {
  const fleet = await startFleetBehindProxy(setup)
  const { link } = await linkThrough(fleet.proxy, settings)
  const { connection } = await link.startNow()
  /** How many connections it has taken to get this far, and one more answer. */
  async function connections() {
    await link.request('heartbeat', {}, { persist: true })
    return fleet.proxy.dials().length
  }
  return { ...fleet, link, connection, connections }
}

describe('a connection is kept', () => {
  test('after "busy", and every request is answered in the end', async () => {
    const { master, link, connection, connections } = await connected({ master: { lane_capacity: 1 } })
    const burst = Array.from({ length: 40 }, () => connection.request('owed', { after: '' }, 60_000))
    const refusals = (await Promise.allSettled(burst)).flatMap((each) =>
      each.status === 'rejected' ? each.reason : [],
    )
    expect(new Set(refusals.map(({ fault }) => fault))).toEqual(new Set(['busy']))

    const answers = await Promise.all(Array.from({ length: 8 }, () => link.request('owed', { after: '' })))
    expect(answers.map(({ jobs }) => jobs)).toEqual(Array(8).fill([]))
    expect((await health(master)).lanes.job.busy).toBeGreaterThanOrEqual(refusals.length)
    expect(await connections()).toBe(1)
  })

  test('after a cancellation, whose late answer harms nothing', async () => {
    const ledger = new Ledger()
    const { link, connections } = await connected({ master: { ext_pillar: [{ cmd_yaml: ledger.hold('slow') }] } })
    const cancel = new AbortController()
    const cancelled = failure(link.request('pillar', pillarRequest('a'), { signal: cancel.signal }))
    await ledger.shows('slow')
    cancel.abort()
    expect(await cancelled).toMatchObject({ fault: 'cancelled' })
    ledger.release('slow')
    expect(await link.request('pillar', pillarRequest('a'))).toEqual({ parts: [], secrets: [] })
    expect(await connections()).toBe(1)
  })

  test('after "not found" and other errors', async () => {
    const { link, connections } = await connected({ pillar: { 'top.sls': "base: {'*': [absent]}" } })
    const missing = await failure(link.request('pillar', pillarRequest('a')))
    expect(missing.message).toMatch(/absent/)
    expect(shouldEvict(missing)).toBe(false)
    const wanted = [{ hash: '0'.repeat(64), offset: 0, length: 1 }]
    expect(await link.request('files', { saltenv: 'base', wanted })).toEqual({ pieces: [null] })
    expect(await failure(link.request('claim', { jid: 'none' }))).toMatchObject({ code: 'invalid' })
    expect(await connections()).toBe(1)
  })
})

describe('a connection is replaced, once for all of its callers,', () => {
  test.for(['minion', 'master'] as const)('after a deadline, when nothing reaches the %s', async (toward) => {
    const { proxy, link, connection, connections } = await connected()
    proxy.swallow(toward)
    const others = Array.from({ length: 5 }, () => link.request('owed', { after: '' }))
    expect(await failure(connection.request('heartbeat', {}, 100))).toMatchObject({ fault: 'deadline' })
    await Promise.all(others)
    expect(await connections()).toBe(2)
  })

  test('after the master has forgotten its session', async () => {
    const { connection, connections } = await connected()
    await connection.request('signOut', {}, 60_000)
    expect(await failure(connection.request('heartbeat', {}, 60_000))).toMatchObject({ fault: 'noSession' })
    expect(await connections()).toBe(2)
  })

  test('after it was closed, without waiting for a deadline', async () => {
    const { proxy, connection, connections } = await connected()
    proxy.swallow('minion')
    const closed = failure(connection.request('heartbeat', {}, 2 ** 40))
    // A deadline too long for a timer would have fired before this one.
    await pause(5)
    proxy.cut()
    expect(await closed).toMatchObject({ fault: 'closed' })
    expect(await connections()).toBe(2)
  })
})
