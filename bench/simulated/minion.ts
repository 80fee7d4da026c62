import { setTimeout as sleep } from 'node:timers/promises'
import type { MinionOptions } from '../../minion/config/minion-config.ts'
import type { Executor } from '../../minion/jobs/intake.ts'
import { JobClient } from '../../minion/jobs/job-client.ts'
import { reportOf } from '../../minion/jobs/reports.ts'
import type { Channel } from '../../minion/link/channel.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { str } from '../../shared/data/values/repr.ts'
import { decodeArguments, type Result } from '../../shared/protocol/job.ts'
import type { JobOrder, Report } from '../../shared/protocol/messages.ts'
import { toPayload } from '../../shared/protocol/payload.ts'
import { createLogger } from '../../shared/system/log/logger.ts'
import type { Disk } from './disks.ts'
import { Highstate } from './highstate.ts'
import { writeLedger } from './ledger.ts'
import type { Experience } from './plan.ts'

export interface SimulatedSetup extends Disk {
  readonly id: string
  readonly options: MinionOptions
  readonly grains: Uint8Array
  readonly report: Uint8Array
}

/**
 * The real `JobClient`, with four functions in place of a minion's own: `test.ping`, `state.apply`, `mine.update`, and
 * `ledger.work PATH TICKET MILLISECONDS`, which notes its progress in a ledger and returns "MINION TICKET".
 */
export class SimulatedMinion implements Executor {
  readonly experience: Experience
  readonly #link: Channel
  readonly #highstate: Highstate

  constructor(private readonly setup: SimulatedSetup) {
    this.experience = { id: setup.id, signIns: [], runs: [], problems: [] }
    const log = createLogger('info', (level, message) => {
      if (level !== 'info') this.experience.problems.push(message)
      else if (message.startsWith('signed in')) this.experience.signIns.push(Date.now())
    })
    const client = new JobClient({ ...setup, log, executor: this, grains: () => setup.grains })
    this.#link = client.link
    this.#highstate = new Highstate(client.link, setup.grains)
    client.start()
  }

  async answer({ fun }: JobOrder): Promise<Result | undefined> {
    return fun === 'test.ping' ? { value: true, retcode: 0 } : undefined
  }

  async run(job: JobOrder): Promise<void> {
    if (!(await this.setup.records.start(job.jid))) return
    this.experience.runs.push(job.jid)
    try {
      if (job.fun === 'state.apply') await this.#applyStates(job)
      else if (job.fun === 'mine.update') await this.#updateMine(job)
      else if (job.fun === 'ledger.work') await this.#work(job)
      else throw new Error(`a simulated minion has no function '${job.fun}'`)
    } catch (error) {
      await this.setup.records.finish(reportOf(subjectOf(job), { value: messageOf(error), retcode: 1 }))
    }
  }

  async #applyStates(job: JobOrder): Promise<void> {
    await this.#highstate.run()
    await this.setup.records.finish({ ...subjectOf(job), status: 'succeeded', retcode: 0, payload: this.setup.report })
  }

  async #updateMine(job: JobOrder): Promise<void> {
    const put = [{ name: 'address', payload: toPayload(`${this.setup.id}.example.com`) }]
    await this.#link.request('writeMine', { put, remove: [] })
    await this.setup.records.finish(reportOf(subjectOf(job), { value: true, retcode: 0 }))
  }

  async #work(job: JobOrder): Promise<void> {
    const { id, records } = this.setup
    const [ledger = '', ticket, milliseconds] = decodeArguments(job.args).positional.map((value) => str(value))
    writeLedger(ledger, 'started', [id], ticket)
    await sleep(Number(milliseconds))
    writeLedger(ledger, 'finished', [id], ticket)
    await records.finish(reportOf(subjectOf(job), { value: `${id} ${ticket}`, retcode: 0 }))
    writeLedger(ledger, 'spooled', [id], ticket)
  }
}

function subjectOf({ jid, fun, args }: JobOrder): Pick<Report, 'jid' | 'origin' | 'call'> {
  return { jid, origin: 'master', call: { fun, args } }
}
