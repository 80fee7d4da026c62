import { expect, test } from 'vitest'
import { nextStep } from '../../../../../master/core/jobs/rollout-step.ts'
import type { Delivery, RolloutPlan } from '../../../../../master/core/store.ts'

const NOW = 1000

/** Minions a, b, c... with these statuses. All that ended did so at 900. */
function step(statuses: string, plan: Partial<RolloutPlan> = {}, lost: string[] = []) {
  const deliveries = statuses.split(' ').map((word, index) => ({
    jid: '1',
    minion: String.fromCharCode(97 + index),
    status: word === 'held' ? 'queued' : word,
    held: word === 'held' || word === 'cancelled',
    retcode: null,
    finishedAt: ['held', 'queued', 'running'].includes(word) ? null : 900,
  })) as Delivery[]
  const next = nextStep({ window: 2, waitMs: 0, canaries: [], ...plan }, deliveries, new Set(lost), NOW)
  return next.kind === 'release' ? next.minions.join('') : next.kind
}

test('the window is filled as minions end, and never overfilled', () => {
  expect(step('held held held')).toBe('ab')
  expect(step('running queued held')).toBe('')
  expect(step('succeeded running held held')).toBe('c')
  expect(step('failed expired held held held')).toBe('cd')
  expect(step('succeeded running')).toBe('done')
})

test('a place stays empty for the wait, unless its minion never ran', () => {
  expect(step('succeeded expired held held', { waitMs: 101 })).toBe('c')
  expect(step('succeeded expired held held', { waitMs: 100 })).toBe('cd')
})

test('too many failures halt it; absence is no failure, but vanishing in the middle is', () => {
  expect(step('failed held', { maxFailures: 1 })).toBe('b')
  expect(step('failed interrupted held', { maxFailures: 1 })).toBe('halt')
  expect(step('expired held', { maxFailures: 0 })).toBe('b')
  expect(step('running held', { maxFailures: 0 }, ['a'])).toBe('halt')
  expect(step('running running held held', {}, ['a'])).toBe('c')
})

test('canaries go first and alone, and each must succeed', () => {
  const plan = { canaries: ['c'], window: 9 }
  expect(step('held held held', plan)).toBe('c')
  expect(step('held held running', plan)).toBe('')
  expect(step('held held succeeded', plan)).toBe('ab')
  expect([step('held held failed', plan), step('held held expired', plan)]).toEqual(['halt', 'halt'])
  expect(step('held held cancelled', plan)).toBe('halt')
})
