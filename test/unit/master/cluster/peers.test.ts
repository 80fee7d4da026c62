import { expect, test } from 'vitest'
import { Outbox } from '../../../../master/cluster/peers/outbox.ts'
import { Rereads } from '../../../../master/core/rereads.ts'

test('in a long outage the outbox drops its oldest messages, and its numbering shows that', () => {
  const outbox = new Outbox()
  const items = Array.from({ length: 100 }, (_, n) => Buffer.alloc(2 ** 20, n))
  outbox.add(items[0])
  const underWay = outbox.batch()
  for (const item of items.slice(1)) outbox.add(item)
  // The answer to a write from before the drop must not take newer items with it.
  outbox.dropBefore(underWay.offset + underWay.items.length)

  expect(outbox.batch().offset).toBeGreaterThanOrEqual(100 - 32)
  for (let next = outbox.batch().offset; next < 100; next++) {
    expect(outbox.batch()).toMatchObject({ offset: next, items: { length: 1 } })
    expect(outbox.batch().items[0]).toBe(items[next])
    outbox.dropBefore(next + 1)
  }
  expect([outbox.isEmpty, outbox.told]).toEqual([true, 100])
})

test('a copy never goes back to what a slow read saw, and a failed read is made up for', async () => {
  const stored = new Map([['web', 'accepted']])
  const copy = new Map([['db', 'accepted']])
  const replacements: string[] = []
  let meanwhile = (): unknown => undefined
  async function read(ids = [...stored.keys()]) {
    const records = ids.filter((id) => stored.has(id)).map((id) => ({ id, state: stored.get(id) }))
    const happening = meanwhile
    meanwhile = () => undefined
    happening()
    return records
  }
  const rereads = new Rereads({
    read,
    readAll: read,
    ids: () => copy.keys(),
    replace: (id, [record]) => replacements.push(`${id} ${record?.state}`),
  })

  let second: Promise<void> | undefined
  meanwhile = () => {
    stored.set('web', 'rejected')
    second = rereads.one('web')
  }
  await rereads.one('web')
  await second
  expect(replacements.splice(0)).toEqual(['web rejected'])

  meanwhile = () => {
    throw new Error('Redis is away')
  }
  await expect(rereads.one('db')).rejects.toThrow('Redis is away')
  await rereads.one('web')
  expect(replacements).toEqual(['db undefined', 'web rejected'])
})
