import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { type Account, audit } from '../../bench/chaos/audit.ts'
import { submit } from '../../bench/measure/jobs.ts'
import { readLedger, writeLedger } from '../../bench/simulated/ledger.ts'
import { IMPATIENT } from '../../bench/simulated/plan.ts'
import { numberedIds, Swarm } from '../../bench/simulated/swarm.ts'
import type { MasterClient } from '../../master/control/client/client.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { decodeArguments, isOpen } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { json, until } from '../support/fleet.ts'
import { scratch } from '../support/scratch.ts'

const MINIONS = 60
/** Jobs that the storm sends before each fault, and after each recovery. */
const JOBS_A_ROUND = 5
const JOBS_IN_FLIGHT = 3

async function accountsOf(client: MasterClient): Promise<Account[]> {
  const accounts: Account[] = []
  for (const { jid, args } of await client.ask('jobs', { limit: 1000 })) {
    const ticket = String(decodeArguments(args).positional[1])
    for await (const page of client.stream('follow', { jid })) {
      for (const { minion, status, payload } of page)
        accounts.push({ minion, ticket, status, result: payload === null ? undefined : fromPayload(payload) })
    }
  }
  return accounts
}

test('through a killed and a frozen primary in a storm of reports, none is lost and no job runs twice', async () => {
  const { redis, masters } = await startCluster({ redis: { replicas: 2, sentinels: 3 } })
  const clients = masters.map(({ client }) => client)
  const ledger = join(scratch({ ledger: '' }), 'ledger')
  // These forget a report once it is acknowledged, so offering it again cannot hide a loss.
  const swarm = new Swarm({
    ids: numberedIds('m', MINIONS),
    settings: { ...IMPATIENT, request_channel_timeout: 10, master: masters.map(({ address }) => address) },
  }).launch()
  onTestFinished(() => swarm.kill())
  await masters[0].sees(...swarm.ids)

  const acknowledged = new Set<string>()
  let [tickets, storming] = [0, true]
  const spooled = (): number => readLedger(ledger).filter(({ event }) => event === 'spooled').length
  const storm = (async () => {
    while (storming) {
      const ticket = `ticket-${++tickets}`
      const order = { minions: swarm.ids, fun: 'ledger.work', args: [ledger, ticket, 20], ttlMs: 600_000 }
      writeLedger(ledger, 'sent', swarm.ids, ticket)
      try {
        await submit(clients[tickets % 2], order)
        writeLedger(ledger, 'acknowledged', swarm.ids, ticket)
        acknowledged.add(ticket)
      } catch (error) {
        if (!(error instanceof BrineError && error.code === 'unavailable')) throw error
      }
      await until('the minions to keep up', () => spooled() >= (acknowledged.size - JOBS_IN_FLIGHT) * MINIONS)
    }
  })()
  const round = (): Promise<unknown> => {
    const goal = acknowledged.size + JOBS_A_ROUND
    return Promise.race([storm, until('more jobs', () => acknowledged.size >= goal)])
  }

  await round()
  const killed = await redis.primary()
  await killed.kill()
  await round()
  await killed.start()
  await redis.settled()

  const frozen = await redis.primary()
  frozen.freeze()
  await until('another primary', async () => (await redis.primary()) !== frozen)
  await round()
  // It wakes believing that it is still the primary.
  frozen.thaw()
  await round()
  storming = false
  await storm

  const accounts = await until('every job to end', async () => {
    const found = await accountsOf(clients[0]).catch(() => undefined)
    return found?.every(({ status }) => !isOpen(status)) && found
  })
  // A job whose sender was told that it failed may have been taken back, where it had not started.
  const entries = readLedger(ledger)
  const started = new Set(entries.filter(({ event }) => event === 'started').map((each) => each.minion + each.ticket))
  const takenBack = ({ status, minion, ticket }: Account): boolean =>
    status === 'cancelled' && !acknowledged.has(ticket) && !started.has(minion + ticket)
  const kept = accounts.filter((account) => !takenBack(account))
  expect(audit(entries, kept)).toEqual([])
  expect(kept.length).toBeGreaterThanOrEqual(4 * JOBS_A_ROUND * MINIONS)
  expect(masters.map(({ daemon }) => daemon?.running)).toEqual([true, true])
}, 240_000)

test('when Redis does lose a job that it had acknowledged, the minion brings its report back', async () => {
  const { redis, masters, minion } = await startCluster({ masters: 1 })
  const [[master], node, folder] = [masters, await redis.primary(), scratch()]
  await minion('web1', masters, { heartbeat_interval: 1 }).start()
  await master.sees('web1')
  const copy = join(folder, 'earlier')
  cpSync(node.folder, copy, { recursive: true })

  const runs = join(folder, 'runs')
  expect(json(await master.brine('web1', 'cmd.run', `echo ran >> ${runs}; cat ${runs}`, '--out=json'))).toEqual({
    web1: 'ran',
  })
  const [{ jid }] = await master.client.ask('jobs', { limit: 1 })
  await node.kill()
  node.wipe()
  cpSync(copy, node.folder, { recursive: true })
  await node.start()

  await until('the job to be back', () => master.client.ask('job', { jid }).catch(() => false))
  expect(json(await master.run('jobs.lookup_jid', jid, '--out=json'))).toEqual({ web1: 'ran' })
  expect((await master.client.ask('job', { jid })).job.user).toBe('minion:web1')
})
