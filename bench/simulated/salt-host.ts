// The process that simulated Salt minions live in. Its first message is their plan. They all start at the next, which like
// each later one asks for their experiences.

import { createPrivateKey } from 'node:crypto'
import { once } from 'node:events'
import { constants, setPriority } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Result } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { writeLedger } from './ledger.ts'
import { type Experience, grainsOf, type SaltPlan } from './plan.ts'
import { newSaltIdentity, SimulatedSaltMinion } from './salt-minion.ts'

/** `acceptance_wait_time`. */
const START_AGAIN_MS = 10_000

process.once('disconnect', () => process.exit())
setPriority(constants.priority.PRIORITY_BELOW_NORMAL)

const [plan] = (await once(process, 'message')) as [SaltPlan]
const { retPort, masterKey, areRunning, fileRequests = 0 } = plan.salt
const identity = newSaltIdentity(createPrivateKey(plan.salt.privateKey))
const commonGrains = plan.grains && decodeDict(plan.grains)
const report = plan.report ? fromPayload(plan.report) : new Dict()
const experiences = plan.ids.map((id): Experience => ({ id, signIns: [], runs: [], problems: [] }))
process.on('message', () => process.send?.(experiences))
process.send?.('listening')
await once(process, 'message')
await Promise.all(
  experiences.map((experience, index) => live(experience, grainsOf(experience.id, index, commonGrains))),
)

async function live({ id, signIns, runs, problems }: Experience, grains: Dict): Promise<void> {
  async function run(job: Dict): Promise<Result> {
    runs.push(String(job.get('jid')))
    if (job.get('fun') === 'ledger.work') return work(id, job)
    await minion.fetchForHighstate(grains, fileRequests)
    return { value: report, retcode: 0 }
  }
  const minion = new SimulatedSaltMinion({
    id,
    identity,
    retPort,
    masterKey,
    run,
    onSignedIn() {
      // Each signs in again once a day, at a time of its own, which is no eviction.
      if (areRunning && signIns.length === 0) signIns.push(Date.now())
    },
    onProblem: (problem) => problems.push(problem),
    onReturned(job) {
      if (job.get('fun') !== 'ledger.work') return
      const [ledger = '', ticket] = argumentsOf(job)
      writeLedger(ledger, 'returned', [id], ticket)
    },
  })
  if (areRunning) return minion.subscribe()
  for (;;) {
    try {
      await minion.start(grains)
      signIns.push(Date.now())
      return
    } catch (error) {
      problems.push(`could not start: ${messageOf(error)}`)
      await sleep(START_AGAIN_MS)
    }
  }
}

async function work(id: string, job: Dict): Promise<Result> {
  const [ledger = '', ticket, milliseconds] = argumentsOf(job)
  writeLedger(ledger, 'started', [id], ticket)
  await sleep(Number(milliseconds))
  writeLedger(ledger, 'finished', [id], ticket)
  return { value: `${id} ${ticket}`, retcode: 0 }
}

function argumentsOf(job: Dict): string[] {
  return (job.get('arg') as Value[]).map((value) => str(value))
}
