import { onTestFinished } from 'vitest'
import { dataOf } from '../../../master/core/event.ts'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain, type Plain, toPlain } from '../../../shared/data/values/convert.ts'
import { until } from '../../support/fleet.ts'

/** Collects a master's events from now until the test ends. */
export async function listen(master: Master, ...patterns: string[]) {
  const done = new AbortController()
  onTestFinished(() => done.abort())
  const heard: { tag: string; data: ReturnType<typeof JSON.parse> }[] = []
  const batches = master.client.stream('events', { patterns }, done.signal)
  await batches.next()
  void (async () => {
    for await (const { events } of batches)
      heard.push(...events.map((event) => ({ tag: event.tag, data: toPlain(dataOf(event)) })))
  })().catch(() => {})
  return {
    heard,
    async first(count: number) {
      await until(`${count} of ${patterns}`, () => heard.length >= count)
      return heard.slice(0, count)
    },
  }
}

export function fire(master: Master, tag: string, data: Plain = {}) {
  return master.client.ask('fireEvent', { tag, data: encodeValue(fromPlain(data)) })
}

/** `brine-run state.event`, once it is listening. */
export async function watch(master: Master, ...args: string[]) {
  const command = master.command('brine-run', ['-l', 'info', 'state.event', ...args])
  await command.logs(/listening for events/)
  return command
}
