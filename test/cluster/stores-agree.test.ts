import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { migrateToRedis, migrateToSqlite } from '../../master/cluster/recovery/recover.ts'
import { openRedisStore } from '../../master/cluster/store/redis-store.ts'
import { loadMasterConfig } from '../../master/core/config.ts'
import { KEY_STATES, type Store } from '../../master/core/store.ts'
import { openSqliteStore } from '../../master/store/sqlite-store.ts'
import { JOB_STATUSES } from '../../shared/protocol/job.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { settingsOf, startRedis } from '../support/redis.ts'
import { scratch } from '../support/scratch.ts'
import { callOf, job, report } from '../support/store-contract.ts'

const IDS = ['a', 'b:1', 'é c']
const FORGOTTEN = '20200101000000000000'
const STEPS = 1200

/** One write. `jid` gives the store's own id for the job that was added so many jobs ago. */
type Step = (store: Store, jid: (age: number) => string) => Promise<unknown>

const [id, ids, age] = [fc.constantFrom(...IDS), fc.subarray(IDS), fc.nat(3)]
const bytes = fc.nat(1).map((byte) => new Uint8Array(32).fill(byte))
const name = fc.constantFrom('x', 'y')
const time = fc.nat(9)

function step<T extends unknown[]>(
  weight: number,
  inputs: { [K in keyof T]: fc.Arbitrary<T[K]> },
  make: (...inputs: T) => Step,
): fc.WeightedArbitrary<Step> {
  return { weight, arbitrary: fc.tuple<T>(...inputs).map((values) => make(...values)) }
}

const ANY_STEP = fc.oneof(
  step(4, [id, bytes], (id, key) => (store) => store.offerKey(id, key, 'accepted')),
  step(
    4,
    [id, bytes, fc.constantFrom(...KEY_STATES), fc.constantFrom('accepted', 'rejected', 'deleted')],
    (id, publicKey, state, to) => (store) => store.moveKey({ id, publicKey, state }, to),
  ),
  step(1, [id, bytes], (id, grains) => (store) => store.putGrains(id, grains)),
  step(1, [ids, time], (ids, seenAt) => (store) => store.putSightings(ids, seenAt)),
  step(1, [id, name, bytes, fc.constantFrom<('all' | string[])[]>('all', ['x'], [])], (id, name, payload, remove) => {
    const readers = name === 'x' ? ({ target: '*', targetType: 'glob' } as const) : undefined
    return (store) => store.updateMine(id, { put: [{ name, payload, readers }], remove })
  }),
  step(4, [ids, time, fc.boolean(), fc.constantFrom('cmd.run', 'state.highstate')], (ids, expiresAt, lenient, fun) => {
    const rollout = expiresAt % 3 === 0 ? { window: 1, waitMs: 5, canaries: ids } : undefined
    return (store) => store.addJob(job({ fun, expiresAt, lenient, rollout, user: `user${expiresAt % 2}` }), ids)
  }),
  step(2, [age, ids, time], (age, ids, until) => (store, jid) => store.release(jid(age), ids, until)),
  step(5, [age, id], (age, minion) => (store, jid) => store.claim({ jid: jid(age), minion })),
  step(1, [age], (age) => (store, jid) => store.cancel(jid(age))),
  step(2, [age, id], (age, minion) => (store, jid) => store.withdraw([{ jid: jid(age), minion }], 'expired')),
  step(
    6,
    [fc.nat(4), id, fc.constantFrom('succeeded', 'failed', 'interrupted'), fc.boolean(), bytes],
    (age, minion, status, claimed, payload) => (store, jid) => {
      const call = claimed ? { fun: 'state.highstate', args: payload } : undefined
      const changes = { status, call, payload, ownHighstate: age !== 1, retcode: -age || 0 }
      return store.addReport(minion, report(age === 4 ? FORGOTTEN : jid(age), changes), 7)
    },
  ),
  step(1, [time, id], (digit, minion) => (store) => {
    return store.addReport(minion, report(`2021010100000000000${digit}`, { origin: 'minion' }), 8)
  }),
  step(1, [age, id], (age, minion) => (store, jid) => store.clearOutbox([{ jid: jid(age), minion }])),
  step(2, [name, bytes, fc.option(bytes)], (key, value, expected) => (store) => {
    return store.putRecord('t', key, value, { expected, expiresAt: key === 'x' ? 9e12 : undefined })
  }),
  step(1, [name, bytes], (key, expected) => (store) => store.deleteRecord('t', key, expected)),
)

/** Every answer that a store can give. */
async function everything(store: Store) {
  const jobs = await store.jobs({ limit: STEPS })
  const filters = [
    { user: 'user1' },
    ...JOB_STATUSES.flatMap((status) => [{ statuses: [status] }, { statuses: [status], minion: 'a' }]),
  ]
  return {
    jobs,
    keys: await store.keys(),
    grains: inOrder(await store.allGrains()),
    sightings: inOrder(await store.sightings()),
    mine: inOrder(await store.mine([...IDS, 'z'], ['x', 'y'])),
    records: await store.records('t', { limit: 9 }),
    outcomes: await Promise.all(jobs.map(({ jid }) => store.outcomes(jid, IDS))),
    found: await Promise.all(filters.map((filter) => store.jobs({ limit: 20, ...filter }))),
    owed: await Promise.all(IDS.map((minion) => store.owed(minion, ''))),
    overdue: inOrder(await store.overdue(5)),
    rollouts: await store.openRollouts(),
    highstates: await store.latestHighstates(),
    kept: await store.highstatesOf([...IDS, 'z']),
    outbox: await store.outbox(STEPS),
  }
}

function inOrder<T>(items: readonly T[]): T[] {
  const text = (item: T): string => JSON.stringify(Object.entries(item as object).sort())
  return items.toSorted((a, b) => text(a).localeCompare(text(b)))
}

/** Two stores give out different job ids, and read the clock at different moments. */
function comparable(value: unknown, jids: string[]): unknown {
  const text = JSON.stringify(value ?? null, (field, each) => {
    if (field === 'finishedAt' && each > 9) return 'now'
    return /^(closed|withdrawn|stopping)$/.test(field) ? inOrder(each) : each
  })
  return JSON.parse(
    text.replace(/"\d{20}"/g, (jid) => `"job ${jids.includes(jid) ? jids.indexOf(jid) : jids.push(jid) - 1}"`),
  )
}

async function play(store: Store, steps: readonly Step[]): Promise<unknown[]> {
  const [added, seen, answers]: [string[], string[], unknown[]] = [[], [], []]
  for (const [at, take] of steps.entries()) {
    const result = await take(store, (age) => added.at(-1 - age) ?? FORGOTTEN)
    if (result instanceof Object && 'minions' in result && 'jid' in result) added.push(String(result.jid))
    answers.push(comparable(result, seen))
    if (at % 200 === 199) answers.push(comparable(await everything(store), seen))
  }
  return answers
}

function closing(store: Store): Store {
  onTestFinished(() => store.close())
  return store
}

test.each([1, 2])('Redis and SQLite give the same answers to the same writes (seed %i)', async (seed) => {
  const steps = fc.sample(ANY_STEP, { seed, numRuns: STEPS })
  const sqlite = closing(await openSqliteStore(join(scratch(), 'store.sqlite'), { outbox: true }))
  const redis = closing(await openRedisStore(settingsOf((await startRedis()).settings), { outbox: true }))
  const [expected, answers] = await Promise.all([play(sqlite, steps), play(redis, steps)])
  expect(answers).toEqual(expected)

  const left = async (store: Store): Promise<unknown> => {
    while (
      (
        await store.prune({
          endedBefore: 5000,
          expiredBy: Date.now(),
          maxBytes: 2 ** 30,
          firedBefore: 0,
          maxEventBytes: 2 ** 30,
        })
      ).more
    );
    return comparable(await everything(store), [])
  }
  expect(await left(redis)).toEqual(await left(sqlite))
})

test('a store gives the same answers after moving to Redis, through a backup, and back', async () => {
  const folder = scratch({ master: '' })
  const paths = {
    ...loadMasterConfig(folder).paths,
    store: join(folder, 'store.sqlite'),
    clusterPin: join(folder, 'pin'),
  }
  const migration = { paths, settings: settingsOf((await startRedis()).settings), replace: false, log: silentLogger }
  const original = closing(await openSqliteStore(paths.store, { outbox: true }))
  await play(original, fc.sample(ANY_STEP, { seed: 3, numRuns: STEPS }))
  const ownReport = report(FORGOTTEN, { origin: 'minion', call: callOf('state.apply') })
  await original.offerKey('z', new Uint8Array(32), 'accepted', 'rsa')
  await original.putGrains('z', Uint8Array.of(1))
  await original.putSightings(['z'], 1)
  await original.updateMine('z', { put: [{ name: 'x', payload: Uint8Array.of(1) }], remove: [] })
  await original.addReport('z', ownReport, 1)
  await original.putRecord('t', 'z', Uint8Array.of(1))
  // What has not started would be cancelled on the way.
  for (const { jid } of await original.jobs({ limit: STEPS })) {
    const deliveries = await original.deliveries(jid)
    await original.withdraw(deliveries, 'cancelled')
  }
  await original.claim({ jid: (await original.addJob(job(), ['z'])).jid, minion: 'z' })
  const [expected, identity] = [await everything(original), await original.identity()]
  for (const [part, answer] of Object.entries(expected))
    if (part !== 'overdue' && part !== 'rollouts') expect(answer, part).not.toEqual([])
  await original.close()

  async function expectSame(store: Store, aboveEpoch: number): Promise<number> {
    const { secretKey, epoch } = await store.identity()
    expect([await everything(store), secretKey]).toEqual([expected, identity.secretKey])
    expect(epoch).toBeGreaterThan(aboveEpoch)
    expect(await store.addReport('z', ownReport, 1)).toBe('ignored')
    return epoch
  }

  await migrateToRedis(migration)
  const inRedis = closing(await openRedisStore(migration.settings))
  const epoch = await expectSame(inRedis, identity.epoch)
  await inRedis.backup(join(folder, 'backup'))
  await expect(inRedis.backup(join(folder, 'backup'))).rejects.toThrow('exists already')
  await expectSame(closing(await openSqliteStore(join(folder, 'backup'))), epoch)

  await expect(migrateToSqlite(migration)).rejects.toThrow('masters are using')
  await inRedis.close()
  await expect.poll(() => migrateToSqlite(migration), { timeout: 60_000 }).toMatchObject({ migrated_to: paths.store })
  await expectSame(closing(await openSqliteStore(paths.store)), epoch)
})
