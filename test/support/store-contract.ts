import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import type { NewJob, Store, StoreOptions } from '../../master/core/store.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { toPayload } from '../../shared/protocol/payload.ts'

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

export function callOf(line: string) {
  const [fun, ...words] = line.split(' ')
  return { fun, args: new Uint8Array(encodeArguments(parseArguments(words))) }
}

/** What every store must do. `open` gives a new, empty one that closes with the test. */
export function storeContract(open: (options?: StoreOptions) => Promise<Store>) {
  async function withMinions(...ids: string[]) {
    const store = await open()
    for (const id of ids) await store.offerKey(id, key(1), 'accepted')
    const statuses = async (jid: string) =>
      Object.fromEntries((await store.deliveries(jid)).map(({ minion, status }) => [minion, status]))
    async function ran(minion: string, line: string, changes: Partial<Report> = {}, now = 1) {
      const call = callOf(line)
      const { jid } = await store.addJob(job(call), [minion])
      await store.addReport(minion, report(jid, { call, ...changes }), now)
      return jid
    }
    return { store, statuses, ran }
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
      { id: 'a', state: 'denied', publicKey: key(2), algorithm: 'x25519' },
      { id: 'a', state: 'pending', publicKey: key(1), algorithm: 'x25519' },
    ])
  })

  test('a key keeps its algorithm when it moves', async () => {
    const store = await open()
    await store.offerKey('a', key(1), 'pending', 'rsa')
    await store.moveKey({ id: 'a', state: 'pending', publicKey: key(1) }, 'accepted')
    expect(await store.offerKey('a', key(1), 'pending', 'rsa')).toBe('accepted')
    expect(await store.keysOf(['a'])).toEqual([{ id: 'a', state: 'accepted', publicKey: key(1), algorithm: 'rsa' }])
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

  test("a host's other key takes its place with all that it has, but not under a running job", async () => {
    const { store, statuses, ran } = await withMinions('a')
    const from = { id: 'a', algorithm: 'x25519', publicKey: key(1) } as const
    const to = { id: 'a', algorithm: 'rsa', publicKey: new Uint8Array(450).fill(2) } as const
    await store.offerKey('a', to.publicKey, 'pending', 'rsa')
    await store.putGrains('a', Uint8Array.of(9))
    await store.updateMine('a', { put: [{ name: 'x', payload: Uint8Array.of(8) }], remove: [] })
    const highstate = await ran('a', 'state.highstate')
    const [queued, running] = [await store.addJob(job(), ['a']), await store.addJob(job(), ['a'])]
    await store.claim({ jid: running.jid, minion: 'a' })

    expect((await store.replaceKey({ ...from, publicKey: key(3) }, to, true)).result).toBe('stale')
    expect(await store.replaceKey(from, to, false)).toEqual({ result: 'busy', closed: [] })
    const closed = [{ jid: running.jid, minion: 'a' }]
    expect(await store.replaceKey(from, to, true)).toEqual({ result: 'replaced', closed })
    expect(await store.replaceKey(from, to, true)).toEqual({ result: 'replaced', closed: [] })
    expect(await store.keys()).toEqual([{ ...to, state: 'accepted' }])
    expect([await statuses(queued.jid), await statuses(running.jid)]).toEqual([{ a: 'queued' }, { a: 'interrupted' }])
    expect(await store.allGrains()).toHaveLength(1)
    expect(await store.mine(['a'], ['x'])).toHaveLength(1)
    expect(await store.highstatesOf(['a'])).toMatchObject([{ jid: highstate }])
    expect((await store.replaceKey(to, from, false)).result).toBe('replaced')
    await store.moveKey({ ...from, state: 'accepted' }, 'rejected')
    expect((await store.replaceKey(from, to, true)).result).toBe('stale')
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

  test('a job for thousands is queued, released, expired and cancelled for each', async () => {
    const store = await open()
    const ids = Array.from({ length: 9000 }, (_, n) => `m${String(n).padStart(4, '0')}`)
    await Promise.all(ids.map((id, n) => store.offerKey(id, key(1), n % 1000 === 0 ? 'pending' : 'accepted')))
    const accepted = ids.filter((_, n) => n % 1000 !== 0)
    const { jid, minions } = await store.addJob(job({ rollout: { window: 1, waitMs: 0, canaries: [] } }), ids)
    expect(minions).toEqual(accepted)
    expect((await store.release(jid, ids.slice(0, 5000), 7)).sort()).toEqual(accepted.slice(0, 4995))
    expect(await store.withdraw(await store.overdue(7), 'expired')).toHaveLength(4995)
    expect((await store.cancel(jid)).withdrawn).toHaveLength(3996)
    expect([await store.overdue(9e9), await store.openRollouts()]).toEqual([[], []])
    expect((await store.owed('m8999', '')).jobs).toEqual([])
  })

  test('a claim and an expiry exclude each other', async () => {
    const { store, statuses } = await withMinions('a', 'b')
    expect(await store.overdue(2000)).toEqual([])
    const { jid } = await store.addJob(job(), ['a', 'b'])
    expect(await store.overdue(1999)).toEqual([])
    const overdue = await store.overdue(2000)
    expect(await store.claim({ jid, minion: 'a' })).toBe(true)
    expect(await store.withdraw(overdue, 'expired')).toEqual([{ jid, minion: 'b' }])
    expect([await store.claim({ jid, minion: 'a' }), await store.claim({ jid, minion: 'b' })]).toEqual([true, false])
    expect(await statuses(jid)).toEqual({ a: 'running', b: 'expired' })
    expect((await store.owed('a', '')).jobs).toMatchObject([{ jid, claimed: true }])
  })

  test('an exclusive claim is granted once', async () => {
    const { store } = await withMinions('a')
    const { jid } = await store.addJob(job(), ['a'])
    const claims = await Promise.all([1, 2, 3].map(() => store.claim({ jid, minion: 'a' }, true)))
    expect(claims).toEqual([true, false, false])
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

  test('a job that was cancelled after a lost claim takes its report, once', async () => {
    const { store, statuses } = await withMinions('a', 'b', 'c')
    const { jid } = await store.addJob(job({ rollout: { window: 1, waitMs: 0, canaries: [] } }), ['a', 'b', 'c'])
    await store.cancel(jid)
    const ran = report(jid, { call: callOf('cmd.run') })
    expect([await store.addReport('a', ran, 5), await store.addReport('a', ran, 5)]).toEqual([{ jid }, 'ignored'])
    await store.addReport('b', report(jid, { status: 'interrupted' }), 5)
    expect(await statuses(jid)).toEqual({ a: 'succeeded', b: 'interrupted', c: 'cancelled' })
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
  })

  test("a minion's last highstate is the last to have ended, whenever it was sent and its report came", async () => {
    const { store, ran } = await withMinions('a')
    const last = async () => (await store.latestHighstates()).map(({ jid }) => jid)
    const call = callOf('state.highstate')
    const rollout = await store.addJob(job(call), ['a'])
    await ran('a', 'state.apply', { status: 'failed' }, 1000)
    await store.addReport('a', report(rollout.jid, { call }), 2000)
    expect(await last()).toEqual([rollout.jid])

    await ran('a', 'state.apply', { endedAt: 9e12, sentAt: 9e12 + 1500 }, 3000)
    expect(await last()).toEqual([rollout.jid])

    await ran('a', 'state.apply', {}, 9e12)
    const onceTheClockIsRight = await ran('a', 'state.apply', {}, 4000)
    expect(await last()).toEqual([onceTheClockIsRight])
  })

  test('only its own, whole highstate counts: as the minion says, or else as the call and the result show', async () => {
    const { store, ran } = await withMinions('a')
    const counts = async (line: string, changes?: Partial<Report>) => {
      const jid = await ran('a', line, changes)
      return (await store.latestHighstates())[0]?.jid === jid
    }
    const failedWith = (message: string) => ({ status: 'failed', retcode: 1, payload: toPayload([message]) }) as const
    for (const line of ['state.apply', 'state.test', 'state.highstate True', 'state.apply queue=True pillar={}'])
      expect(await counts(line), line).toBe(true)
    for (const words of ['tset=True', 'test=maybe', 'mock=True', 'web', 'mods=web', 'saltenv=dev', 'pillarenv=dev'])
      expect(await counts(`state.apply ${words}`), words).toBe(false)
    for (const line of ['state.apply pillar={a:b}', 'state.highstate exclude=web', 'state.top x.sls', 'test.ping'])
      expect(await counts(line), line).toBe(false)
    expect([
      await counts('state.apply', failedWith('Rendering SLS base:web failed')),
      await counts('state.apply saltenv=dev', { ownHighstate: true }),
    ]).toEqual([true, true])
    expect([
      await counts('state.apply', failedWith('The function "state.sls" is running as PID 7 and was started at 1')),
      await counts('state.apply', failedWith('The state file "highstate" is currently disabled by "highstate"')),
      await counts('state.apply', { status: 'interrupted', ownHighstate: true }),
      await counts('state.apply', { status: 'failed', call: undefined }),
      await counts('state.apply', { ownHighstate: false }),
      await counts('cmd.run', { ownHighstate: true }),
    ]).toEqual(Array(6).fill(false))

    const before = await store.latestHighstates()
    const call = callOf('state.apply')
    const { jid } = await store.addJob(job(call), ['a'])
    await store.claim({ jid, minion: 'a' })
    await store.cancel(jid)
    await store.addReport('a', report(jid, { call, status: 'failed' }), 1)
    expect(await store.latestHighstates()).toEqual(before)
  })

  test('the last highstate outlives the history, but not the key', async () => {
    const { store, ran } = await withMinions('a', 'b')
    const ending = { status: 'failed', retcode: 2, payload: Uint8Array.of(7) } as const
    const jid = await ran('a', 'state.apply test=True', ending, 5)
    await store.prune({ endedBefore: 0, expiredBy: 0, maxBytes: 1, firedBefore: 0, maxEventBytes: 2 ** 30 })
    expect(await store.jobs({ limit: 9 })).toEqual([])
    const sent = { ...callOf('state.apply test=True'), user: 'root', createdAt: 1000 }
    expect(await store.highstatesOf(['a', 'b'])).toEqual([
      { jid, minion: 'a', ...sent, ...ending, finishedAt: 5, endedAt: 5 },
    ])

    await store.moveKey({ id: 'a', state: 'accepted', publicKey: key(1) }, 'deleted')
    await store.addReport('a', report(jid, { origin: 'minion', call: callOf('state.apply') }), 6)
    await store.offerKey('a', key(2), 'accepted')
    expect([await store.latestHighstates(), await store.highstatesOf(['a'])]).toEqual([[], []])
  })

  test("a minion's mine is replaced entry by entry, and goes with its key", async () => {
    const { store } = await withMinions('a')
    const entry = (name: string, byte: number) => ({ name, payload: Uint8Array.of(byte) })
    await store.updateMine('a', { put: [entry('x', 1), entry('y', 2), entry('z', 3)], remove: [] })
    await store.updateMine('a', { put: [entry('x', 4)], remove: ['y'] })
    expect(await store.mine(['a'], ['x', 'y'])).toMatchObject([{ minion: 'a', ...entry('x', 4) }])
    expect((await store.mine(['a', 'b'])).map(({ name }) => name).sort()).toEqual(['x', 'z'])
    expect(
      await store.updateMine('a', { put: Array.from({ length: 255 }, (_, n) => entry(`n${n}`, 0)), remove: [] }),
    ).toBe(false)
    await store.moveKey({ id: 'a', state: 'accepted', publicKey: key(1) }, 'rejected')
    expect(await store.mine(['a'], ['x', 'z'])).toEqual([])
  })

  test('keys and grains are read by id, and deliveries come in order', async () => {
    const ids = ['b', 'é', 'a:1', 'a 2', 'B', '__proto__']
    const { store } = await withMinions(...ids)
    await store.offerKey('b', key(2), 'pending')
    for (const id of ['b', 'é']) await store.putGrains(id, Uint8Array.of(7))
    expect((await store.keysOf(['b', 'nobody'])).map(({ state }) => state)).toEqual(['accepted', 'denied'])
    expect(await store.grainsOf(['é', 'B'])).toEqual([{ id: 'é', grains: Uint8Array.of(7) }])
    expect([await store.keysOf([]), await store.grainsOf([]), await store.mine([], [])]).toEqual([[], [], []])

    const { jid, minions } = await store.addJob(job(), [...ids, 'b'])
    expect(minions).toEqual(ids.toSorted())
    expect((await store.deliveries(jid)).map(({ minion }) => minion)).toEqual(minions)
    await store.putSightings(['b', 'nobody'], 5)
    expect(await store.sightings()).toEqual([{ id: 'b', seenAt: 5 }])
  })

  test('of many who change a record from one value, one succeeds', async () => {
    const store = await open()
    const race = (expected: Uint8Array | null, first: number) =>
      Promise.all([0, 1, 2].map((n) => store.putRecord('tokens', 'k', Uint8Array.of(first + n), { expected })))
    expect(await race(null, 1)).toEqual([true, false, false])
    expect(await race(Uint8Array.of(1), 5)).toEqual([true, false, false])
    expect(await store.record('tokens', 'k')).toEqual({ key: 'k', value: Uint8Array.of(5), expiresAt: null })
    expect(await store.record('users', 'k')).toBeUndefined()

    const remove = (expected?: Uint8Array) => store.deleteRecord('tokens', 'k', expected)
    expect([await remove(Uint8Array.of(1)), await remove(Uint8Array.of(5)), await remove()]).toEqual([
      false,
      true,
      false,
    ])
    expect(await store.putRecord('tokens', 'k', Uint8Array.of(), { expected: Uint8Array.of(5) })).toBe(false)
  })

  test('records are listed in order by page, and an expired one is absent', async () => {
    const store = await open()
    const later = Date.now() + 3_600_000
    for (const name of ['e', 'b', 'a:1', 'c', 'd'])
      await store.putRecord('t', name, key(3), { expiresAt: 'bc'.includes(name) ? 1 : later })
    const page = async (after?: string) => (await store.records('t', { after, limit: 2 })).map((each) => each.key)
    expect([await page(), await page('d'), await page('e')]).toEqual([['a:1', 'd'], ['e'], []])
    expect([await store.record('t', 'b'), await store.deleteRecord('t', 'c')]).toEqual([undefined, false])

    expect(await store.putRecord('t', 'b', key(4), { expected: null })).toBe(true)
    await store.prune({
      endedBefore: 0,
      expiredBy: Date.now(),
      maxBytes: 2 ** 30,
      firedBefore: 0,
      maxEventBytes: 2 ** 30,
    })
    expect(await store.records('t', { after: 'a:1', limit: 2 })).toEqual([
      { key: 'b', value: key(4), expiresAt: null },
      { key: 'd', value: key(3), expiresAt: later },
    ])
  })

  test("a highstate's report waits in the outbox, where only the cap on size drops it", async () => {
    const store = await open({ outbox: true })
    for (const id of ['a', 'b', 'c']) await store.offerKey(id, key(1), 'accepted')
    const { jid } = await store.addJob(job({ fun: 'state.highstate' }), ['a', 'b', 'c'])
    const other = await store.addJob(job(), ['a'])
    await store.addReport('b', report(jid, { status: 'failed' }), 1)
    await store.addReport('c', report(jid, { status: 'interrupted' }), 1)
    for (const each of [jid, other.jid]) await store.addReport('a', report(each), 1)
    expect(await store.outbox(1)).toEqual({ size: 2, oldest: [{ jid, minion: 'a' }] })

    await store.clearOutbox([{ jid, minion: 'a' }])
    expect(
      await store.prune({
        endedBefore: 5000,
        expiredBy: Date.now(),
        maxBytes: 2 ** 30,
        firedBefore: 0,
        maxEventBytes: 2 ** 30,
      }),
    ).toEqual({
      more: false,
      unposted: 0,
    })
    expect(await store.jobs({ limit: 9 })).toMatchObject([{ jid }])
    expect(await store.outbox(9)).toEqual({ size: 1, oldest: [{ jid, minion: 'b' }] })
    expect(
      await store.prune({ endedBefore: 0, expiredBy: Date.now(), maxBytes: 1, firedBefore: 0, maxEventBytes: 2 ** 30 }),
    ).toEqual({
      more: false,
      unposted: 1,
    })
    expect([await store.outbox(9), await store.latestHighstates()]).toEqual([{ size: 0, oldest: [] }, []])
  })

  test('history is capped by age, but a job that can still be taken stays', async () => {
    const { store } = await withMinions('a')
    const [old, waiting, recent] = await Promise.all(
      [1, 1, 9000].map((createdAt) => store.addJob(job({ createdAt }), ['a'])),
    )
    for (const { jid } of [old, recent]) await store.addReport('a', report(jid), 1)
    await store.prune({
      endedBefore: 5000,
      expiredBy: Date.now(),
      maxBytes: 2 ** 30,
      firedBefore: 0,
      maxEventBytes: 2 ** 30,
    })
    expect((await store.jobs({ limit: 9 })).map(({ jid }) => jid)).toEqual([recent.jid, waiting.jid])
  })

  test('a job ages from its last ending, and not while it runs', async () => {
    const { store } = await withMinions('a', 'b')
    const add = async () => (await store.addJob(job({ createdAt: 1 }), ['a', 'b'])).jid
    const [late, running, cancelled, old] = [await add(), await add(), await add(), await add()]
    for (const jid of [late, running, cancelled, old]) await store.addReport('a', report(jid), 2)
    await store.addReport('b', report(late), 9000)
    await store.claim({ jid: running, minion: 'b' })
    await store.cancel(cancelled)
    await store.addReport('b', report(old), 3)
    const left = async (endedBefore: number, maxBytes = 2 ** 30) => {
      await store.prune({ endedBefore, expiredBy: 0, maxBytes, firedBefore: 0, maxEventBytes: 2 ** 30 })
      return (await store.jobs({ limit: 9 })).map(({ jid }) => jid).reverse()
    }
    expect(await left(5000)).toEqual([late, running, cancelled])
    expect(await left(9001)).toEqual([running, cancelled])
    expect(await left(9e12, 1)).toEqual([running])
  })

  test('history is capped by size, oldest first, but a running job stays', async () => {
    const { store } = await withMinions('a')
    const [running, ...finished] = await Promise.all(Array.from({ length: 40 }, () => store.addJob(job(), ['a'])))
    await store.claim({ jid: running.jid, minion: 'a' })
    await Promise.all(
      finished.map(({ jid }) => store.addReport('a', report(jid, { payload: randomBytes(100_000) }), 1)),
    )
    while (
      (
        await store.prune({
          endedBefore: 0,
          expiredBy: Date.now(),
          maxBytes: 2 ** 20,
          firedBefore: 0,
          maxEventBytes: 2 ** 30,
        })
      ).more
    );

    const kept = (await store.jobs({ limit: 99 })).map(({ jid }) => jid).reverse()
    expect((await store.size()).usedBytes).toBeLessThanOrEqual(2 ** 20)
    expect(kept.length).toBeGreaterThan(5)
    expect(kept).toEqual([running, ...finished.slice(1 - kept.length)].map(({ jid }) => jid))
  })
}
