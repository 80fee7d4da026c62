import { expect, test } from 'vitest'
import { SendBuffer } from '../../../../master/cluster/peers/send-buffer.ts'
import { Rereads } from '../../../../master/core/rereads.ts'

test('in a long outage the buffer drops its oldest messages, and its numbering shows that', () => {
  const buffer = new SendBuffer()
  const items = Array.from({ length: 100 }, (_, n) => Buffer.alloc(2 ** 20, n))
  buffer.add(items[0])
  const underWay = buffer.batch()
  for (const item of items.slice(1)) buffer.add(item)
  // The answer to a write from before the drop must not take newer items with it.
  buffer.dropBefore(underWay.offset + underWay.items.length)

  expect(buffer.batch().offset).toBeGreaterThanOrEqual(100 - 32)
  for (let next = buffer.batch().offset; next < 100; next++) {
    expect(buffer.batch()).toMatchObject({ offset: next, items: { length: 1 } })
    expect(buffer.batch().items[0]).toBe(items[next])
    buffer.dropBefore(next + 1)
  }
  expect([buffer.isEmpty, buffer.total]).toEqual([true, 100])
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
