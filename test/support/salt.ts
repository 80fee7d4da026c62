import { onTestFinished } from 'vitest'
import { servingSalt } from '../../bench/measure/benchmark.ts'
import { newSaltIdentity, SimulatedSaltMinion, type SimulatedSaltSetup } from '../../bench/simulated/salt-minion.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { fromPlain, toPlain } from '../../shared/data/values/convert.ts'
import { type FleetSetup, startFleet, until } from './fleet.ts'

export const IDENTITIES = { web: newSaltIdentity(), db: newSaltIdentity() }

export { servingSalt }

/** It ends with the current test, and has not signed in. */
export function simulatedMinion(retPort: number, id: string, setup: Partial<SimulatedSaltSetup> = {}) {
  const minion = new SimulatedSaltMinion({ id, identity: IDENTITIES[id] ?? IDENTITIES.web, retPort, ...setup })
  onTestFinished(() => minion.close())
  return minion
}

/** A running fleet whose master also serves Salt minions. */
export async function startSaltFleet(setup: FleetSetup = {}) {
  const retPort = await freePortPair()
  const started = await startFleet({ ...setup, master: { ...servingSalt(retPort), ...setup.master } })
  const simulated = (id: string, more: Partial<SimulatedSaltSetup> = {}) => simulatedMinion(retPort, id, more)

  /** A simulated minion that the master has seen. */
  async function join(id: string, more: Partial<SimulatedSaltSetup> = {}) {
    const minion = simulated(id, more)
    await minion.signIn()
    minion.subscribe()
    await untilPresent(started.master, id)
    return minion
  }

  return { ...started, retPort, simulated, join }
}

export async function presentIds(master: Master): Promise<string[]> {
  const { minions } = await master.client.ask('minions', { target: 'kernel:*', targetType: 'grain' })
  return minions.filter(({ connected }) => connected).map(({ id }) => id)
}

/** Waits until these minions are connected and their grains known, without sending them anything. */
export async function untilPresent(master: Master, ...ids: string[]): Promise<void> {
  const arePresent = async () => {
    const present = await presentIds(master)
    return ids.every((id) => present.includes(id))
  }
  await until(`${ids} to be present`, arePresent, 300_000)
}

export async function moveKey(master: Master, id: string, to: 'accepted' | 'deleted'): Promise<void> {
  const key = await until(
    `a key of ${id}`,
    async () => (await master.client.ask('keys', {})).keys.find((each) => each.id === id && each.state !== 'denied'),
    300_000,
  )
  await master.client.ask('moveKeys', { keys: [key], to })
}

/** Makes a request with plain data. */
export async function ask(minion: SimulatedSaltMinion, cmd: string, fields = {}) {
  return toPlain(await minion.request(cmd, Object.fromEntries(fromPlain(fields))))
}

/** A list that fills with the matching events, as a listener is shown them. */
export async function collectEvents(master: Master, ...patterns: string[]) {
  const events = []
  const batches = master.client.stream('events', { patterns })[Symbol.asyncIterator]()
  await batches.next()
  async function read() {
    for await (const batch of { [Symbol.asyncIterator]: () => batches })
      events.push(...batch.events.map(({ tag, data }) => ({ tag, data: toPlain(decodeDict(data)) })))
  }
  // It ends with the master.
  read().catch(() => {})
  return events
}
