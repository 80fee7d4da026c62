import type { WriteStream } from 'node:tty'
import { expect, test } from 'vitest'
import type { Caller } from '../../../../master/automation/runner.ts'
import { callRunner } from '../../../../master/automation/runners/call.ts'
import { LiveView } from '../../../../master/display/live-view.ts'
import { summaryLines } from '../../../../master/display/summary.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { silentLogger } from '../../../../shared/system/log/logger.ts'
import { json, startFleet } from '../../../support/fleet.ts'

test('the bar has a cell for each band, however narrow the terminal', () => {
  let drawn = ''
  const terminal = { columns: 30, rows: 24, write: (text: string) => (drawn += text) } as unknown as WriteStream
  const counts = { succeeded: 33, failed: 33, running: 33, absent: 1, held: 1 }
  new LiveView(terminal, '1', false).draw({ counts, slowest: [], output: [], dropped: 0 })
  expect(drawn).toMatch(/\[#+X+>+\?\.\]/)
})

test('the summary offers a retry only where one would send something', () => {
  const offers = (status: 'running' | 'expired') =>
    summaryLines('1', [{ minion: 'a', status, held: false }], []).some((line) => line.includes('jobs.retry'))
  expect([offers('running'), offers('expired')]).toEqual([false, true])
})

test('away from a terminal, jobs.attach returns what it would print, and leaves no signal handler behind', async () => {
  const { master } = await startFleet({ minions: { a: {} } })
  const { jid } = json(await master.brine('a', 'test.ping', '--async', '--out=json'))
  const handlers = process.listenerCount('SIGINT')
  const call = { fun: 'jobs.attach', positional: [jid], named: Dict.of({ group: true, timeout: 600 }) }
  const { value } = await callRunner(call, { master: master.client, depth: 0, log: silentLogger } as Caller)
  expect(toPlain(value)).toEqual([{ status: 'succeeded', minions: ['a'], return: true }])
  expect(process.listenerCount('SIGINT')).toBe(handlers)
})
