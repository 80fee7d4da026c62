import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { LargeReplies } from '../../../../../master/transports/brine/large-replies.ts'
import { Notifier } from '../../../../../shared/base/async/wait.ts'

const PILLAR = { parts: [new Uint8Array(10 * 2 ** 20), new Uint8Array(10 * 2 ** 20)], secrets: [] }

function pacedReplies() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const replies = new LargeReplies({ nudge: async (routingId) => routingId !== 'gone' })
  const sent: string[] = []
  const reply = (routingId: string, answer: unknown = PILLAR) => {
    const session = { id: routingId, routingId, activity: new Notifier() }
    void replies.turnOf(session, answer).then(() => sent.push(routingId))
    return session
  }
  const settled = async () => {
    for (let turn = 0; turn < 5; turn++) await nextTurn()
    return sent.splice(0).sort()
  }
  return { reply, settled }
}

test('large replies wait for earlier ones to be read, given up on or lost, and small ones do not wait', async () => {
  const { reply, settled } = pacedReplies()
  const [first] = ['a', 'b', 'gone', 'c', 'd'].map((id) => reply(id))
  reply('small', { parts: [new Uint8Array(1000)] })
  expect(await settled()).toEqual(['a', 'b', 'small'])
  first.activity.notify()
  expect(await settled()).toEqual(['c', 'gone'])
  vi.advanceTimersByTime(2000)
  expect(await settled()).toEqual(['d'])
})

test('a minion that has asked for many and reads none holds another up for one wait', async () => {
  const { reply, settled } = pacedReplies()
  for (let count = 0; count < 32; count++) reply('frozen')
  reply('other')
  expect(await settled()).toEqual(['frozen', 'frozen'])
  vi.advanceTimersByTime(2000)
  expect(await settled()).toEqual(['frozen', 'other'])
})
