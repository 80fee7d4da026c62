import { LRUCache } from 'lru-cache'
import type { Report } from '../../shared/protocol/messages.ts'
import { argumentList, isUnmasked } from '../jobs/shown-arguments.ts'
import type { DeliveryKey, JobRecord, Store } from '../store/store.ts'
import type { EventBus } from './event-bus.ts'

/** Fires `salt/job/JID/new` and `salt/job/JID/ret/MINION`. Each comes after the store has what it tells of. */
export class JobEvents {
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
  ) {}

  depthOf(jid: string | undefined): number {
    return (jid && this.#depths.get(jid)) || 0
  }

  submitted({ jid, fun, args, target, targetType, user }: JobRecord, minions: readonly string[], depth: number): void {
    if (depth > 0) this.#depths.set(jid, depth)
    const data = () => ({
      jid,
      tgt_type: targetType,
      tgt: target,
      user,
      fun,
      arg: argumentList(args, this.secretKeys),
      minions,
      missing: [],
    })
    this.bus.fire({ tag: `salt/job/${jid}/new`, depth, data })
  }

  async returned({ jid, minion }: DeliveryKey, { status, retcode, payload }: Report): Promise<void> {
    const tag = `salt/job/${jid}/ret/${minion}`
    const job = this.bus.isWanted(tag) ? await this.#jobs.fetch(jid) : undefined
    if (job === undefined) return
    const success = status === 'succeeded'
    const data = () => ({
      cmd: '_return',
      id: minion,
      success,
      retcode,
      jid,
      fun: job.fun,
      fun_args: argumentList(job.args, this.secretKeys),
    })
    this.bus.fire({ tag, data, depth: this.depthOf(jid), payload: isUnmasked(job) ? undefined : payload })
  }
}
