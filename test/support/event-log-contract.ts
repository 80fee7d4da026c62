import { expect, test } from 'vitest'
import { MASTER_ID, ON_MASTER, type Store } from '../../master/core/store.ts'
import { job, report } from './store-contract.ts'

const publicKey = new Uint8Array(32).fill(1)
const body = (text: string) => new TextEncoder().encode(text)
const KEEP = { endedBefore: 0, expiredBy: 0, maxBytes: 2 ** 30, firedBefore: 0, maxEventBytes: 2 ** 30 }

async function wholeLog(store: Store, after = 0) {
  const entries = []
  for (let page = await store.events(after); ; page = await store.events(entries.at(-1).position)) {
    entries.push(...page.entries)
    if (!page.more) return entries
  }
}
const subjects = async (store: Store, after = 0) =>
  (await wholeLog(store, after)).map((entry) =>
    'body' in entry ? Buffer.from(entry.body).toString() : [entry.jid, entry.minion],
  )

/** What every store must do with events, and with the jobs that reactions start. */
export function eventLogContract(open: () => Promise<Store>) {
  test('a job, its report and a moved key log their events in the same write, and a repeat logs none', async () => {
    const store = await open()
    await store.offerKey('a', publicKey, 'pending')
    for (const _ of [1, 2]) await store.moveKey({ id: 'a', state: 'pending', publicKey }, 'accepted', body('key'))
    const [{ jid }, again] = [
      await store.addJob(job({ once: 'x' }), ['a']),
      await store.addJob(job({ once: 'x' }), ['a']),
    ]
    expect(again).toEqual({ jid, minions: ['a'], repeated: true })
    for (const _ of [1, 2]) await store.addReport('a', report(jid), Date.now())
    for (const text of ['first', 'second']) await store.addEvent({ body: body(text), once: 'ticket' })
    expect(await subjects(store)).toEqual(['key', [jid, undefined], [jid, 'a'], 'first'])

    const entries = await wholeLog(store)
    expect(await store.lastEvent()).toBe(entries[3].position)
    expect(await subjects(store, entries[2].position)).toEqual(['first'])
    expect(entries.every(({ position, firedAt }) => position >= firedAt * 1000 && Date.now() - firedAt < 600_000)).toBe(
      true,
    )
  })

  test('the log comes in pages that are bounded in number and in size', async () => {
    const store = await open()
    const texts = [
      ...Array.from({ length: 600 }, (_, n) => `${n}`),
      ...'abcde'.split('').map((letter) => letter.repeat(600_000)),
    ]
    await Promise.all(texts.map((text) => store.addEvent({ body: body(text) })))
    expect(await subjects(store)).toEqual(texts)
    const first = await store.events(0)
    expect([first.entries.length, first.more]).toEqual([500, true])
    expect((await store.events((await wholeLog(store))[599].position)).entries).toHaveLength(2)
  })

  test('events go for their size and their age, the oldest first, and take no job with them', async () => {
    const store = await open()
    await store.offerKey('a', publicKey, 'accepted')
    const { jid } = await store.addJob(job(), ['a'])
    await store.addReport('a', report(jid), Date.now())
    for (const letter of 'abc') await store.addEvent({ body: body(letter.repeat(1_000_000)), once: letter })
    const positions = (await wholeLog(store)).map(({ position }) => position)

    await store.prune({ ...KEEP, maxBytes: 1_000_000, maxEventBytes: 2_500_000 })
    expect(await store.job(jid)).toBeDefined()
    expect((await wholeLog(store)).map(({ position }) => position)).toEqual(positions.slice(3))
    expect((await store.events(0)).droppedThrough).toBe(positions[2])

    await store.prune({ ...KEEP, firedBefore: Date.now() + 1000 })
    expect(await store.events(0)).toEqual({ entries: [], more: false, droppedThrough: positions[4] })
    expect(await store.lastEvent()).toBe(positions[4])
    await store.addEvent({ body: body('again'), once: 'c' })
    expect(await subjects(store, positions[4])).toEqual(['again'])
  })

  test("a job's word outlasts the job, until its day is over", async () => {
    const store = await open()
    const { jid } = await store.addJob(job({ once: 'x' }), [])
    await store.prune({ ...KEEP, endedBefore: Date.now(), expiredBy: Date.now() })
    expect(await store.job(jid)).toBeUndefined()
    expect(await store.addJob(job({ once: 'x' }), [])).toMatchObject({ jid, repeated: true })
    await store.prune({ ...KEEP, expiredBy: Date.now() + 2 * 86_400_000 })
    expect((await store.addJob(job({ once: 'x' }), [])).jid).not.toBe(jid)
  })

  test("a job's word is kept for as long as the job is open", async () => {
    const store = await open()
    const add = () => store.addJob(job({ once: 'x', targetType: ON_MASTER }), [MASTER_ID])
    const pruneAfter = (days: number) => store.prune({ ...KEEP, expiredBy: Date.now() + days * 86_400_000 })
    const { jid } = await add()
    await pruneAfter(2)
    expect(await add()).toMatchObject({ jid, repeated: true })
    await store.addReport(MASTER_ID, report(jid), Date.now())
    await pruneAfter(4)
    expect((await add()).jid).not.toBe(jid)
  })

  test("an event that comes with the report of the master's job is logged with it, and not with a repeat", async () => {
    const store = await open()
    const { jid } = await store.addJob(job({ targetType: ON_MASTER }), [MASTER_ID])
    for (const text of ['ended', 'again']) await store.addReport(MASTER_ID, report(jid), Date.now(), body(text))
    expect(await subjects(store)).toEqual(['ended'])
  })

  test("the master's own job is owed, claimed and ended like any, logs no event, and its children are found", async () => {
    const store = await open()
    const cause = { depth: 1, reaction: { event: 1_800_000_000_000_001, tag: 't', rule: '*', file: 'f' } }
    const { jid, minions } = await store.addJob(job({ targetType: ON_MASTER, cause }), [MASTER_ID])
    expect(minions).toEqual([MASTER_ID])
    expect((await store.job(jid))?.cause).toEqual(cause)
    expect((await store.owed(MASTER_ID, '')).jobs).toMatchObject([{ jid, claimed: false }])
    const delivery = { jid, minion: MASTER_ID }
    expect([await store.claim(delivery, true), await store.claim(delivery, true)]).toEqual([true, false])
    expect(await store.addReport(MASTER_ID, report(jid), Date.now())).toEqual({ jid })
    expect(await store.lastEvent()).toBe(0)

    const child = await store.addJob(job({ cause: { parent: jid } }), [MASTER_ID])
    await store.addJob(job({ cause: { parent: child.jid } }), [])
    expect(child.minions).toEqual([])
    expect((await store.jobs({ parent: jid, limit: 10 })).map((each) => each.jid)).toEqual([child.jid])
  })
}
