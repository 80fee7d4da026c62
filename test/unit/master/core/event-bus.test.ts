import { expect, test } from 'vitest'
import { type EventBatch, EventBus } from '../../../../master/core/events/event-bus.ts'

test('through 100,000 events, a stalled listener holds a bounded number and another gets them all', async () => {
  const bus = new EventBus()
  const [stalled, healthy] = [0, 1].map(() => bus.listen(['*'], new AbortController().signal))
  const take = async (listener: AsyncGenerator<EventBatch>): Promise<EventBatch> => (await listener.next()).value
  await Promise.all([take(stalled), take(healthy)])
  for (let round = 0; round < 100; round++) {
    for (let n = 0; n < 1000; n++) bus.fire({ tag: 'a', data: () => ({ n }) })
    const { events, missed } = await take(healthy)
    expect([events.length, missed]).toEqual([1000, 0])
  }
  const { events, missed } = await take(stalled)
  expect([events.length, missed]).toEqual([20_000, 80_000])
})
