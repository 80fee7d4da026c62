import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadMasterConfig } from '../../../../master/core/config.ts'
import { HEARTBEAT_MS } from '../../../../master/daemon/children/messages.ts'
import { SupervisedProcess } from '../../../../master/daemon/children/supervised-process.ts'
import { createLogger } from '../../../../shared/system/log/logger.ts'
import { until } from '../../../support/fleet.ts'
import { scratch } from '../../../support/scratch.ts'

test('a child that keeps its pulse is left alone, and one that is silent for a minute is replaced', async () => {
  // Only the watchdog's clock is turned by hand. The child is a real one, with nothing to do.
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  onTestFinished(() => void vi.useRealTimers())
  const children: ChildProcess[] = []
  const errors: string[] = []
  const kept = new SupervisedProcess(
    { entry: 'peer-runner-process', title: 'idle', onSpawn: (child) => children.push(child) },
    loadMasterConfig(scratch({ master: `root_dir: ${scratch()}` })),
    createLogger('error', (_level, message) => errors.push(message)),
  )
  onTestFinished(() => kept.stop())
  kept.start()
  await kept.ready()
  const [first] = children

  vi.advanceTimersByTime(60_000)
  expect(await once(first, 'message')).toContainEqual({ kind: 'alive' })
  vi.advanceTimersByTime(60_000)
  expect(first.killed).toBe(false)

  process.kill(first.pid, 'SIGSTOP')
  vi.advanceTimersByTime(HEARTBEAT_MS)
  const second = await until('another child', () => children[1])
  expect(first.signalCode).toBe('SIGKILL')
  expect(errors).toEqual([expect.stringMatching(/^the idle process ended \(it stopped answering\)/)])
  await once(second, 'message')
  expect(second.killed).toBe(false)
})
