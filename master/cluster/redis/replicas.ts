import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { askSentinel, NEXT_STEP } from './connection.ts'
import { type ClusterSettings, showStore } from './settings.ts'

/** The states of a failover in which a replica may already have left the primary. */
const PROMOTING = ['send_slaveof_noone', 'wait_promotion', 'reconf_slaves', 'update_config']

/** A failover could undo a write, so it must not be acknowledged. That may pass in a moment. */
export class NotDurable extends BrineError {
  constructor(settings: ClusterSettings, reason: string) {
    super('unavailable', `nothing can be stored in ${showStore(settings)}: ${reason}. ${NEXT_STEP}`)
  }
}

export function tooFewReplicas(settings: ClusterSettings, count: number): NotDurable {
  return new NotDurable(settings, `${count} of its replicas are in step, and 'min_replicas' is ${settings.minReplicas}`)
}

/** For how many seconds a replica may be silent, and still be in step. It reports once a second. */
export function maxLagOf({ timeoutMs }: ClusterSettings): number {
  return Math.max(2, Math.floor(timeoutMs / 1000) - 1)
}

/**
 * Gives the number of replicas in step, if they are enough. A primary on the small side of a partition takes writes as
 * before, and this is its only sign that the others may have replaced it.
 */
export async function requireReplicas(redis: Redis, settings: ClusterSettings): Promise<number> {
  if (settings.minReplicas === 0) return 0
  const lags = (await redis.info('replication')).matchAll(/state=online,offset=\d+,lag=(\d+)/g)
  const count = [...lags].filter(([, lag]) => Number(lag) <= maxLagOf(settings)).length
  if (count < settings.minReplicas) throw tooFewReplicas(settings, count)
  return count
}

/** Tells when what one connection has written will outlast a failover. */
export class Durability {
  /** The replicas that were in step at the last write that was confirmed. */
  #inStep = 0

  constructor(private readonly settings: ClusterSettings) {}

  /** A new primary has fewer replicas than the old one had, and none has left it. */
  startOver(): void {
    this.#inStep = 0
  }

  /** Rejects as `NotDurable`. `inStep` is the count of replicas as the write was made. */
  async confirm(redis: Redis, inStep: number): Promise<void> {
    const { settings } = this
    const { minReplicas, timeoutMs, route } = settings
    if (minReplicas === 0) return
    const holding = await redis.wait(minReplicas, Math.ceil(timeoutMs / 2))
    if (holding < minReplicas) throw tooFewReplicas(settings, holding)
    // While one replica is promoted beside a live primary, the rest go on confirming writes that will be thrown away.
    const all = route.kind === 'sentinel' ? Math.max(inStep, this.#inStep) : 0
    const isOneMissing = holding < all && (await redis.wait(all, Math.ceil(timeoutMs / 30))) < all
    if (isOneMissing && (await isPromoting(settings))) throw new NotDurable(settings, 'a failover is under way')
    this.#inStep = inStep
  }
}

/** Only the Sentinel that leads a failover knows of it, so all are asked. */
async function isPromoting(settings: ClusterSettings): Promise<boolean> {
  const { route, timeoutMs } = settings
  if (route.kind === 'direct') return false
  const briefly = { ...settings, timeoutMs: Math.ceil(timeoutMs / 3) }
  const answers = route.sentinels.map((address) =>
    askSentinel(briefly, address, async (sentinel) => {
      const words = (await sentinel.call('SENTINEL', 'MASTER', route.name)) as string[]
      return PROMOTING.some((state) => words.includes(state))
    }).catch(() => false),
  )
  return (await Promise.all(answers)).includes(true)
}
