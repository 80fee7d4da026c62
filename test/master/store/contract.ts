import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import type { NewJob, Store } from '../../../master/store/store.ts'
import type { Report } from '../../../shared/protocol/messages.ts'

const key = (seed: number) => new Uint8Array(32).fill(seed)

export const job = (changes: Partial<NewJob> = {}): NewJob => ({
  fun: 'cmd.run',
  args: Uint8Array.of(1),
  target: '*',
  targetType: 'glob',
  user: 'root',
  createdAt: 1000,
  expiresAt: 2000,
  lenient: false,
  ...changes,
})

export const report = (jid: string, changes: Partial<Report> = {}): Report => ({
  jid,
  origin: 'master',
  status: 'succeeded',
  retcode: 0,
  payload: Uint8Array.of(1),
  ...changes,
})

/** What every store must do. `open` gives a new, empty one that closes with the test. */
export function storeContract(open: () => Promise<Store>) {
  async function withMinions(...ids: string[]) {
    const store = await open()
    for (const id of ids) await store.offerKey(id, key(1), 'accepted')
    const statuses = async (jid: string) =>
      Object.fromEntries((await store.deliveries(jid)).map(({ minion, status }) => [minion, status]))
    return { store, statuses }
  }

  test('of two keys offered for one id, the first holds it and the second is denied', async () => {
    const store = await open()
    const offers = [
      store.offerKey('a', key(1), 'pending'),
      store.offerKey('a', key(2), 'accepted'),
      store.offerKey('a', key(1), 'accepted'),
    ]
    expect(await Promise.all(offers)).toEqual(['pending', 'denied', 'pending'])
    expect(await store.keys()).toEqual([
      { id: 'a', state: 'denied', publicKey: key(2) },
      { id: 'a', state: 'pending', publicKey: key(1) },
    ])
  })

  test('a key moves only if it is still the one that was seen', async () => {
    const store = await open()
    await store.offerKey('a', key(1), 'pending')
    expect((await store.moveKey({ id: 'a', state: 'pending', publicKey: key(2) }, 'accepted')).moved).toBe(false)
    expect((await store.moveKey({ id: 'a', state: 'pending', publicKey: key(1) }, 'accepted')).moved).toBe(true)
    expect(await store.keys()).toMatchObject([{ state: 'accepted' }])
  })

  test('a key that is withdrawn takes its grains and open jobs with it', async () => {
    const { store, statuses } = await withMinions('a', 'b')
    await store.putGrains('a', Uint8Array.of(9))
    const [queued, running] = [await store.addJob(job(), ['a', 'b']), await store.addJob(job(), ['a'])]
    await store.claim({ jid: running.jid, minion: 'a' })
    const { closed } = await store.moveKey({ id: 'a', state: 'accepted', publicKey: key(1) }, 'deleted')

    expect(closed).toHaveLength(2)
    expect([await statuses(queued.jid), await statuses(running.jid)]).toEqual([
      { a: 'cancelled', b: 'queued' },
      { a: 'interrupted' },
    ])
    expect(await store.putGrains('a', Uint8Array.of(9))).toBe(false)
    expect(await store.allGrains()).toEqual([])
    expect((await store.addJob(job(), ['a', 'b'])).minions).toEqual(['b'])
  })

  test('job ids have 20 digits and rise', async () => {
    const { store } = await withMinions('a')
    const jids = (await Promise.all(Array.from({ length: 300 }, () => store.addJob(job(), ['a'])))).map(
      ({ jid }) => jid,
    )
    expect(jids).toEqual([...new Set(jids)].sort())
    expect(jids.filter((jid) => !/^\d{20}$/.test(jid))).toEqual([])
    expect((await store.jobs({ limit: 2, before: jids[5] })).map(({ jid }) => jid)).toEqual([jids[4], jids[3]])

    const first = await store.owed('a', '')
    const second = await store.owed('a', first.jobs.at(-1)?.jid ?? '')
    expect(first.more).toBe(true)
    expect([...first.jobs, ...second.jobs].map(({ jid }) => jid)).toEqual(
      jids.slice(0, first.jobs.length + second.jobs.length),
    )
  })

  test('a claim and an expiry exclude each other', async () => {
    const { store, statuses } = await withMinions('a', 'b')
    const { jid } = await store.addJob(job(), ['a', 'b'])
    expect(await store.overdue(1999)).toEqual([])
    const overdue = await store.overdue(2000)
    expect(await store.claim({ jid, minion: 'a' })).toBe(true)
    expect(await store.withdraw(overdue, 'expired')).toEqual([{ jid, minion: 'b' }])
    expect([await store.claim({ jid, minion: 'a' }), await store.claim({ jid, minion: 'b' })]).toEqual([true, false])
    expect(await statuses(jid)).toEqual({ a: 'running', b: 'expired' })
    expect((await store.owed('a', '')).jobs).toMatchObject([{ jid, claimed: true }])
  })

  test("the first report is kept, and only a target's", async () => {
    const { store } = await withMinions('a', 'b')
    const { jid } = await store.addJob(job(), ['a'])
    expect(await store.addReport('b', report(jid), 1)).toBe('refused')
    expect(await store.addReport('a', report(jid, { status: 'failed', retcode: 2 }), 1)).toEqual({ jid })
    expect(await store.addReport('a', report(jid, { payload: Uint8Array.of(2) }), 1)).toBe('ignored')
    expect(await store.outcomes(jid, ['a', 'b'])).toMatchObject([
      { jid, minion: 'a', status: 'failed', retcode: 2, payload: Uint8Array.of(1) },
    ])
  })

  test('a report for an unknown job is kept once, under an id that the minion did not choose', async () => {
    const { store } = await withMinions('a')
    const stray = report('9'.repeat(20), { call: { fun: 'state.apply', args: Uint8Array.of(1) } })
    const stored = await store.addReport('a', stray, 5)
    expect(await store.addReport('a', stray, 6)).toBe('ignored')
    expect(await store.jobs({ limit: 9 })).toMatchObject([{ ...(stored as object), fun: 'state.apply', target: 'a' }])
    expect(stored).not.toEqual({ jid: stray.jid })
  })

  test('a job that a restore made the store forget, or expire, is kept from its reports', async () => {
    const { store, statuses } = await withMinions('a', 'b')
    const call = { fun: 'cmd.run', args: Uint8Array.of(1) }
    const forgotten = '20200101000000000000'
    for (const minion of ['a', 'b', 'a']) await store.addReport(minion, report(forgotten, { call }), 5)
    expect(await statuses(forgotten)).toEqual({ a: 'succeeded', b: 'succeeded' })

    const { jid } = await store.addJob(job(), ['a', 'b'])
    await store.withdraw(await store.overdue(2000), 'expired')
    await store.addReport('a', report(jid, { call }), 5)
    await store.addReport('b', report(jid), 5)
    expect(await statuses(jid)).toEqual({ a: 'succeeded', b: 'expired' })
  })

  test('a rollout is neither owed, claimed nor overdue until it is released', async () => {
    const { store } = await withMinions('a', 'b')
    const rollout = { window: 1, waitMs: 0, canaries: [] }
    const { jid } = await store.addJob(job({ rollout }), ['a', 'b'])
    expect([
      (await store.owed('a', '')).jobs,
      await store.overdue(9e9),
      await store.claim({ jid, minion: 'a' }),
    ]).toEqual([[], [], false])
    expect(await store.openRollouts()).toMatchObject([{ jid, rollout }])

    expect([await store.release(jid, ['a'], 7), await store.release(jid, ['a'], 8)]).toEqual([['a'], []])
    expect(await store.overdue(7)).toMatchObject([{ minion: 'a' }])
    await store.release(jid, ['b'], 9)
    expect(await store.openRollouts()).toEqual([])
  })

  test('a cancelled job that finishes anyway keeps its true status', async () => {
    const { store, statuses } = await withMinions('a', 'b', 'c')
    const { jid } = await store.addJob(job(), ['a', 'b', 'c'])
    for (const minion of ['a', 'b']) await store.claim({ jid, minion })
    expect((await store.cancel(jid)).withdrawn).toEqual([{ jid, minion: 'c' }])
    expect((await store.owed('a', '')).jobs).toMatchObject([{ cancel: true }])
    await store.addReport('a', report(jid, { status: 'interrupted' }), 1)
    await store.addReport('b', report(jid), 1)
    expect(await statuses(jid)).toEqual({ a: 'cancelled', b: 'succeeded', c: 'cancelled' })
  })

  test('history is filtered by minion, status and time', async () => {
    const { store } = await withMinions('a', 'b')
    const [first, second] = [
      await store.addJob(job({ createdAt: 1 }), ['a', 'b']),
      await store.addJob(job({ createdAt: 5, fun: 'state.highstate' }), ['b']),
    ]
    await store.addReport('a', report(first.jid, { status: 'failed' }), 1)
    await store.addReport('b', report(second.jid), 1)
    const found = async (filter: object) => (await store.jobs({ limit: 9, ...filter })).map(({ jid }) => jid)
    expect([
      await found({ minion: 'a' }),
      await found({ statuses: ['failed'] }),
      await found({ createdUntil: 4 }),
    ]).toEqual(Array(3).fill([first.jid]))
    expect([await found({ minion: 'b', statuses: ['failed'] }), await found({ createdFrom: 2 })]).toEqual([
      [],
      [second.jid],
    ])
    expect(await store.latestHighstates()).toEqual([{ jid: second.jid, minion: 'b' }])
  })

  test("a minion's mine is replaced entry by entry, and goes with its key", async () => {
    const { store } = await withMinions('a')
    const entry = (name: string, byte: number) => ({ name, payload: Uint8Array.of(byte) })
    await store.updateMine('a', { put: [entry('x', 1), entry('y', 2), entry('z', 3)], remove: [] })
    await store.updateMine('a', { put: [entry('x', 4)], remove: ['y'] })
    expect(await store.mine(['a'], ['x', 'y'])).toMatchObject([{ minion: 'a', ...entry('x', 4) }])
    expect(
      await store.updateMine('a', { put: Array.from({ length: 255 }, (_, n) => entry(`n${n}`, 0)), remove: [] }),
    ).toBe(false)
    await store.moveKey({ id: 'a', state: 'accepted', publicKey: key(1) }, 'rejected')
    expect(await store.mine(['a'], ['x', 'z'])).toEqual([])
  })

  test('history is capped by age, but a job that can still be taken stays', async () => {
    const { store } = await withMinions('a')
    const [old, waiting, recent] = await Promise.all(
      [1, 1, 9000].map((createdAt) => store.addJob(job({ createdAt }), ['a'])),
    )
    for (const { jid } of [old, recent]) await store.addReport('a', report(jid), 1)
    await store.prune({ createdBefore: 5000, maxBytes: 2 ** 30 })
    expect((await store.jobs({ limit: 9 })).map(({ jid }) => jid)).toEqual([recent.jid, waiting.jid])
  })

  test('history is capped by size, oldest first, but a running job stays', async () => {
    const { store } = await withMinions('a')
    const [running, ...finished] = await Promise.all(Array.from({ length: 40 }, () => store.addJob(job(), ['a'])))
    await store.claim({ jid: running.jid, minion: 'a' })
    await Promise.all(
      finished.map(({ jid }) => store.addReport('a', report(jid, { payload: randomBytes(100_000) }), 1)),
    )
    while (await store.prune({ createdBefore: 0, maxBytes: 2 ** 20 }));

    const kept = (await store.jobs({ limit: 99 })).map(({ jid }) => jid).reverse()
    expect((await store.size()).usedBytes).toBeLessThanOrEqual(2 ** 20)
    expect(kept.length).toBeGreaterThan(5)
    expect(kept).toEqual([running, ...finished.slice(1 - kept.length)].map(({ jid }) => jid))
  })
}
