import { setTimeout as sleep } from 'node:timers/promises'
import { quote } from 'shlex'
import type { MasterClient } from '../../master/control/client/client.ts'
import { newestFirst } from '../../master/control/client/jobs.ts'
import { ON_MASTER } from '../../master/core/store.ts'
import { hasCode } from '../../shared/base/errors/brine-error.ts'
import { str } from '../../shared/data/values/repr.ts'
import { decodeArguments, isOpen } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { type Order, submit } from '../measure/jobs.ts'
import { writeLedger } from '../simulated/ledger.ts'
import type { Account } from './audit.ts'
import type { Dice } from './dice.ts'

/** The short ones run out during an outage. */
const TTLS_MS = [200, 2000, 60_000, 60_000]
const LONGEST_WORK_MS = 400
const TICKET = /(?:ticket|event|step)-\d+(?:\.\d+)?/
const LOOK_MS = 100

/** The master, or its store, is away. */
export function isOutage(error: unknown): boolean {
  return hasCode(error, 'unavailable')
}

/** Sends jobs that write a ledger, and reads back what the master says of them. */
export class Traffic {
  /** Deliveries that the master has acknowledged. */
  deliveries = 0
  #tickets = 0

  constructor(
    private readonly pickMaster: () => MasterClient,
    private readonly ledger: string,
    private readonly dice: Dice,
  ) {}

  toSimulated(minions: readonly string[]): Promise<void> {
    return this.#send(minions, (ticket, ms) => ({ fun: 'ledger.work', args: [this.ledger, ticket, ms] }))
  }

  toReal(minion: string): Promise<void> {
    return this.#send([minion], (ticket, ms) => {
      const write = (event: string): string => `echo ${event} ${minion} ${ticket} >> ${quote(this.ledger)}`
      const steps = [write('started'), `sleep ${ms / 1000}`, write('finished'), `echo ${minion} ${ticket}`]
      return { fun: 'cmd.run', args: [steps.join('; ')] }
    })
  }

  /** Waits until no delivery is open, or for `patienceMs`, and gives them all. */
  async accounts(patienceMs: number): Promise<Account[]> {
    const deadline = performance.now() + patienceMs
    const accounts: Account[] = []
    for await (const { jid, fun, args, user, targetType } of newestFirst({}, this.pickMaster())) {
      if (targetType === ON_MASTER || fun === 'event.send') continue
      const ticket = TICKET.exec(str([...decodeArguments(args).positional]))?.[0] ?? `unknown-${jid}`
      while (performance.now() < deadline && (await this.#isOpen(jid))) await sleep(LOOK_MS)
      for await (const page of this.pickMaster().stream('follow', { jid })) {
        for (const { minion, status, payload } of page)
          accounts.push({
            minion,
            ticket,
            status,
            isOwnRun: user.startsWith('minion:'),
            result: payload === null ? undefined : fromPayload(payload),
          })
      }
    }
    return accounts
  }

  async #isOpen(jid: string): Promise<boolean> {
    return (await this.pickMaster().ask('job', { jid })).deliveries.some(({ status }) => isOpen(status))
  }

  async #send(
    minions: readonly string[],
    call: (ticket: string, workMs: number) => Pick<Order, 'fun' | 'args'>,
  ): Promise<void> {
    const ticket = `ticket-${++this.#tickets}`
    const order = { minions, ttlMs: this.dice.pick(TTLS_MS), ...call(ticket, this.dice.below(LONGEST_WORK_MS)) }
    writeLedger(this.ledger, 'sent', minions, ticket)
    try {
      await submit(this.pickMaster(), order)
    } catch (error) {
      // It may have been stored or not, and the audit allows both.
      if (isOutage(error)) return
      throw error
    }
    writeLedger(this.ledger, 'acknowledged', minions, ticket)
    this.deliveries += minions.length
  }
}
