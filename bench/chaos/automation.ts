import { existsSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { MasterClient } from '../../master/control/client/client.ts'
import { outcomesOf } from '../../master/control/client/jobs.ts'
import { MASTER_ID } from '../../master/core/store.ts'
import type { Minion } from '../../scripts/fleet/fleet.ts'
import { readStateResults } from '../../shared/cli/output/state-results.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { writeLedger } from '../simulated/ledger.ts'
import { isOutage } from './traffic.ts'

const RETRY_MS = 200
/** Each orchestration's steps. All but `local` are jobs for a minion. */
const STEPS = ['1', '2', 'local', '3']

/** The master's rule, and the files that it and the orchestrations use. Each job writes the ledger, as an operator's does. */
export function automationSetup(ledger: string) {
  const work = (ticket: string): string =>
    `tgt: {{ it.minion }}, timeout: 3600, arg: [${JSON.stringify(ledger)}, ${ticket}, 20]`
  const step = (name: string): string =>
    name === 'local'
      ? `local: {cmd.run: [name: ${JSON.stringify(`echo {{ it.ticket }} >> "$LEDGER"; sleep 0.2`)}, env: {LEDGER: ${JSON.stringify(`${ledger}.local`)}}]}`
      : `step${name}: {salt.function: [name: ledger.work, ${work(`'{{ it.ticket }}.${name}'`)}]}`
  return {
    settings: { reactor: [{ 'chaos/event': 'salt://react.sls' }] },
    states: {
      'react.sls': `{% set it = data.get('data', data) %}work: {local.ledger.work: [${work('{{ it.ticket }}')}]}`,
      'orchestration.sls': `{% set it = pillar %}${STEPS.map(step).join('\n')}`,
    },
  }
}

/** Fires events that the reactor answers with a job, and starts orchestrations. */
export class Automation {
  /** Those that the master, or a minion's spool, has taken. */
  readonly events = new Set<string>()
  /** Their job ids, by ticket. */
  readonly orchestrations = new Map<string, string>()
  #tickets = 0

  constructor(
    private readonly pickMaster: () => MasterClient,
    private readonly ledger: string,
  ) {}

  /** The reaction's job is for `minion`. */
  async fire(minion: string): Promise<void> {
    const ticket = this.#begin(minion)
    const event = { tag: 'chaos/event', data: encodeValue(Dict.of({ id: minion, minion, ticket })), once: ticket }
    await this.#untilTaken((master) => master.ask('fireEvent', event))
    this.#acknowledge(ticket, minion)
  }

  async fireOn(sender: Minion, minion: string): Promise<void> {
    const ticket = this.#begin(minion)
    const { status } = await sender.call('event.send', 'chaos/event', `minion=${minion}`, `ticket=${ticket}`)
    if (status === 0) this.#acknowledge(ticket, minion)
  }

  async orchestrate(minion: string): Promise<void> {
    const ticket = `step-${++this.#tickets}`
    const tickets = STEPS.filter((step) => step !== 'local').map((step) => `${ticket}.${step}`)
    for (const each of tickets) writeLedger(this.ledger, 'sent', [minion], each)
    const args = encodeArguments({
      positional: ['orchestration'],
      named: Dict.of({ pillar: Dict.of({ minion, ticket }) }),
    })
    const submission = { fun: 'runner.state.orchestrate', args, once: ticket }
    this.orchestrations.set(ticket, await this.#untilTaken((master) => master.ask('submitToMaster', submission)))
    for (const each of tickets) writeLedger(this.ledger, 'acknowledged', [minion], each)
  }

  /** Waits until every event's job has started and every orchestration has ended. The audit tells of those that have not. */
  async settle(patienceMs: number): Promise<void> {
    let fewest = Number.POSITIVE_INFINITY
    for (
      let movedAt = performance.now();
      fewest > 0 && performance.now() - movedAt < patienceMs;
      await sleep(RETRY_MS)
    ) {
      const started = new Set(readFileSync(this.ledger, 'utf8').match(/(?<=^started \S+ )event-\d+$/gm))
      const running = await this.#untilTaken((master) =>
        master.ask('jobs', { minion: MASTER_ID, statuses: ['queued', 'running'], limit: 1000 }),
      )
      const left = [...this.events].filter((ticket) => !started.has(ticket)).length + running.length
      if (left < fewest) [fewest, movedAt] = [left, performance.now()]
    }
  }

  /** What is untrue of the orchestrations themselves, and of their steps on the master. */
  async untruths(): Promise<string[]> {
    const path = `${this.ledger}.local`
    const ran = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : []
    const untruths: string[] = []
    for (const [ticket, jid] of this.orchestrations) {
      const [outcome] = await outcomesOf(jid, this.pickMaster())
      const result = outcome?.payload && fromPayload(outcome.payload)
      const data = result instanceof Dict ? result.get('data') : undefined
      const states = readStateResults(data instanceof Dict ? (data.values()[0] ?? null) : null) ?? []
      const runs = ran.filter((each) => each === ticket).length
      if (states.length !== STEPS.length) untruths.push(`${ticket} is ${outcome?.status}, with ${states.length} steps`)
      if (runs > 1) untruths.push(`${ticket} ran its step on the master ${runs} times`)
      if (runs === 0 && states.some(({ id, result }) => id === 'local' && result))
        untruths.push(`${ticket} says that its step on the master succeeded, which did not run`)
    }
    return untruths
  }

  #begin(minion: string): string {
    const ticket = `event-${++this.#tickets}`
    writeLedger(this.ledger, 'sent', [minion], ticket)
    return ticket
  }

  #acknowledge(ticket: string, minion: string): void {
    writeLedger(this.ledger, 'acknowledged', [minion], ticket)
    this.events.add(ticket)
  }

  /** Each request has a word of its own, so it can be sent again after an outage. */
  async #untilTaken<T>(ask: (master: MasterClient) => Promise<T>): Promise<T> {
    for (; ; await sleep(RETRY_MS)) {
      try {
        return await ask(this.pickMaster())
      } catch (error) {
        if (!isOutage(error)) throw error
      }
    }
  }
}
