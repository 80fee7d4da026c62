import { expect, onTestFinished, test, vi } from 'vitest'
import { Lane } from '../../../../master/transports/lane.ts'

const never = () => new Promise<void>(() => {})

test('peers are served in turn, however much one of them queued first', async () => {
  const lane = new Lane({ concurrency: 1, perTurn: 1, capacity: 99 })
  const served: string[] = []
  for (const peer of 'aaaabbc') lane.offer(peer, 0, async () => void served.push(peer))
  await vi.waitFor(() => expect(served.join('')).toBe('abcabaa'))
})

test('a full lane refuses, by count and by bytes', () => {
  const lane = new Lane({ concurrency: 1, perTurn: 1, capacity: 2 })
  expect(lane.offer('big', 2 ** 30, never)).toBe(false)
  expect(['a', 'b', 'c'].map((peer) => lane.offer(peer, 0, never))).toEqual([true, true, false])
  expect(lane.stats()).toMatchObject({ waiting: 2, busy: 2 })
})

test('a peer that floods a lane leaves room for others', async () => {
  const lane = new Lane({ concurrency: 64, perTurn: 64, capacity: 100 })
  const taken = Array.from({ length: 1000 }, () => lane.offer('flood', 0, never)).filter(Boolean)
  expect(taken).toHaveLength(32)
  await new Promise<void>((done) => lane.offer('other', 0, async () => done()))
})

test('a lane that gathers serves in one turn those who came meanwhile, and does not wait again for a backlog', () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const lane = new Lane({ concurrency: 9, perTurn: 2, capacity: 9, gatherMs: () => 100 })
  lane.offer('a', 0, never)
  vi.advanceTimersByTime(99)
  for (const peer of 'bc') lane.offer(peer, 0, never)
  expect(lane.stats()).toMatchObject({ waiting: 3, running: 0 })
  vi.advanceTimersByTime(2)
  expect(lane.stats()).toMatchObject({ waiting: 0, running: 3 })
})
