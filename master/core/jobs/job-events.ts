import { LRUCache } from 'lru-cache'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Report } from '../../../shared/protocol/messages.ts'
import type { RealEvent } from '../../../shared/secrets/events.ts'
import { isLogged, type Logger } from '../../../shared/system/log/logger.ts'
import type { BusEvent } from '../event.ts'
import type { EventBus } from '../events/event-bus.ts'
import type { PeerMessages } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'
import type { DeliveryKey, JobRecord, Store } from '../store.ts'
import { isUnmasked, separateArguments } from './shown-arguments.ts'

/** What has passed through this master since it started. */
export interface JobCounts {
  submitted: number
  readonly reports: Record<Report['status'], number>
}

/** Fires `salt/job/JID/new` and `salt/job/JID/ret/MINION`. Each comes after the store has what it tells of. */
export class JobEvents {
  readonly counts: JobCounts = { submitted: 0, reports: { succeeded: 0, failed: 0, interrupted: 0 } }
  /** Only jobs that a reaction sent. */
  readonly #depths = new LRUCache<string, number>({ max: 100_000 })
  readonly #jobs = new LRUCache<string, JobRecord>({
    max: 16,
    fetchMethod: (jid) => this.store.job(jid),
    ignoreFetchAbort: true,
  })

  constructor(
    private readonly bus: EventBus,
    private readonly store: Store,
    private readonly secretKeys: readonly string[],
    private readonly peers: Peers,
    private readonly log: Logger,
  ) {
    peers.on('depth', ({ jid, depth }) => {
      this.#depths.set(jid, depth)
    })
    peers.on('returned', (ending) => bus.relay(tagOf(ending), () => this.#fetchReturn(ending)))
  }

  depthOf(jid: string | undefined): number {
    return jid === undefined ? 0 : (this.#depths.get(jid) ?? 0)
  }

  submitted({ jid, fun, args, target, targetType, user }: JobRecord, minions: readonly string[], depth: number): void {
    this.counts.submitted++
    this.log.child({ jid }).debug(() => `stored job ${jid} of ${user}: ${fun} on ${minions.length} minions`)
    if (depth > 0) {
      this.#depths.set(jid, depth)
      this.peers.send('depth', { jid, depth })
    }
    const tag = `salt/job/${jid}/new`
    const fields = (arg: Value[]) => ({ jid, tgt_type: targetType, tgt: target, user, fun, arg, minions, missing: [] })
    let given: ReturnType<typeof separateArguments> | undefined
    const read = () => {
      given ??= separateArguments({ fun, args }, this.secretKeys)
      return given
    }
    function real(): RealEvent | undefined {
      const { real: arg, secrets } = read()
      return secrets.length === 0 ? undefined : { tag, data: encodeValue(fromPlain(fields(arg))), secrets }
    }
    this.bus.fire({ tag, depth, real, data: () => fields(read().shown) })
  }

  async returned({ jid, minion }: DeliveryKey, { status, retcode, payload }: Report): Promise<void> {
    this.counts.reports[status]++
    if (isLogged('debug', this.log.level))
      this.log.child({ jid, minion }).debug(`${minion} reported on job ${jid}: ${status}, with retcode ${retcode}`)
    const ending = { jid, minion, status, retcode, firedAt: Date.now(), depth: this.depthOf(jid) }
    this.peers.send('returned', ending)
    const event = this.bus.isWanted(tagOf(ending)) ? await this.#returnEvent(ending, payload) : undefined
    if (event !== undefined) this.bus.show(event)
  }

  async #fetchReturn(ending: PeerMessages['returned']): Promise<BusEvent | undefined> {
    const [outcome] = await this.store.outcomes(ending.jid, [ending.minion])
    return outcome?.payload ? this.#returnEvent(ending, outcome.payload) : undefined
  }

  async #returnEvent(ending: PeerMessages['returned'], payload: Uint8Array): Promise<BusEvent | undefined> {
    const { jid, minion, status, retcode, firedAt, depth } = ending
    const job = await this.#jobs.fetch(jid)
    if (job === undefined) return undefined
    const fields = { cmd: '_return', id: minion, success: status === 'succeeded', retcode, jid, fun: job.fun }
    const dataWith = (fun_args: Value[]): Uint8Array => encodeValue(fromPlain({ ...fields, fun_args }))
    const { shown, real, secrets } = separateArguments(job, this.secretKeys)
    const tag = tagOf(ending)
    const event = { id: tag, tag, data: dataWith(shown), firedAt, depth }
    // Such a result has no masked form.
    if (isUnmasked(job)) return { ...event, real: { tag, data: dataWith(real), secrets, payload } }
    return { ...event, payload, real: secrets.length === 0 ? undefined : { tag, data: dataWith(real), secrets } }
  }
}

function tagOf({ jid, minion }: DeliveryKey): string {
  return `salt/job/${jid}/ret/${minion}`
}
