import { LRUCache } from 'lru-cache'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { clock } from '../../core/clock.ts'
import {
  type Asynchronous,
  type KeyReplacement,
  type KeyState,
  type NewJob,
  ON_MASTER,
  type StoreOptions,
  type StoreWrites,
} from '../../core/store.ts'
import { endOfRun, isHighstate, isOwnHighstate, jobFromReport, provesClaim } from '../../store/job-rules.ts'
import { joinDelivery, recordName } from '../redis/store-layout.ts'
import { algorithmSuffix, type Codec, hex } from './codec.ts'
import { OutcomeUnknown, type WriteBody, type Writer } from './writer.ts'

type Writes = Asynchronous<StoreWrites>

export function writes(writer: Writer, codec: Codec, options: StoreOptions): Writes {
  const done = async (name: string, body: WriteBody): Promise<boolean> => (await writer.write(name, body)).length > 0
  const expecting = (value?: Uint8Array | null): string | undefined =>
    value === null ? '' : value && codec.digest(value)
  return {
    ...jobWrites(writer, codec, options),

    async offerKey(id, publicKey, state, algorithm) {
      const [given] = await writer.write('offerKey', () => ({
        id,
        publicKey: hex(publicKey),
        suffix: algorithmSuffix(algorithm),
        state,
      }))
      return given as KeyState
    },

    async moveKey({ id, state, publicKey }, to, event) {
      const body = { id, state, publicKey: hex(publicKey), to, now: clock.now() }
      const [moved, ...jids] = await writer.write('moveKey', (attach) => ({
        ...body,
        event: event && attach(codec.lock(event)),
      }))
      return { moved: moved !== undefined, closed: jids.map((jid) => ({ jid, minion: id })) }
    },

    async replaceKey({ id, publicKey }, to, interrupt) {
      const keys = { from: hex(publicKey), to: hex(to.publicKey), suffix: algorithmSuffix(to.algorithm) }
      const body = { id, ...keys, interrupt, now: clock.now() }
      const [result, ...jids] = await writer.write('replaceKey', () => body)
      return { result: result as KeyReplacement, closed: jids.map((jid) => ({ jid, minion: id })) }
    },

    putGrains: (id, grains) => done('putGrains', (attach) => ({ id, grains: attach(codec.lock(grains)) })),
    async putSightings(ids, seenAt) {
      await writer.write('putSightings', () => ({ ids, seenAt }))
    },
    updateMine: (id, { put, remove }) =>
      done('updateMine', (attach) => ({
        id,
        remove,
        put: put.map((entry) => ({ name: entry.name, locked: attach(codec.lockMineEntry(entry)) })),
      })),

    putRecord: (collection, key, value, { expected, expiresAt } = {}) =>
      done('putRecord', (attach) => ({
        name: recordName(collection, key),
        value: attach(codec.lock(value)),
        digest: codec.digest(value),
        expected: expecting(expected),
        expiresAt,
        now: Date.now(),
      })),
    deleteRecord: (collection, key, expected) =>
      done('deleteRecord', () => ({
        name: recordName(collection, key),
        expected: expecting(expected),
        now: Date.now(),
      })),

    async addEvent({ body, once }) {
      await writer.write('addEvent', (attach) => ({ body: attach(codec.lock(body)), once, now: clock.now() }))
    },

    claim: ({ jid, minion }, exclusive = false) => done('claim', () => ({ jid, minion, exclusive })),

    async prune(retention) {
      const [progress, unposted] = await writer.write('prune', () => retention)
      return { more: progress === 'more', unposted: Number(unposted) }
    },
  }
}

function jobWrites(
  writer: Writer,
  codec: Codec,
  { outbox }: StoreOptions,
): Pick<Writes, 'addJob' | 'addReport' | 'release' | 'cancel' | 'withdraw' | 'clearOutbox'> {
  /** Reports that Redis may have taken without saying so. Nobody was told of those, so a repeat counts as newly stored. */
  const unconfirmed = new LRUCache<string, true>({ max: 10_000 })
  /** Keeps this master's ids rising even if a failover loses the store's own count. */
  let lastJid = '0'
  const propose = (): string => {
    lastJid = nextJid(lastJid, clock.now())
    return lastJid
  }

  return {
    async addJob(job, targets) {
      const [result, jid = '', ...minions] = await writer
        .write('addJob', (attach) => ({
          proposed: propose(),
          job: jobBody(job, codec, attach),
          minions: [...new Set(targets)],
          expires: job.rollout ? undefined : job.expiresAt,
          once: job.once,
          onMaster: job.targetType === ON_MASTER,
          now: clock.now(),
        }))
        .catch((error: unknown) => {
          if (!(error instanceof OutcomeUnknown)) throw error
          const doubt =
            'the job was not confirmed. If it was stored, it is cancelled once the store is back, wherever it has not started'
          throw new BrineError(
            'unavailable',
            `${doubt}; brine-run jobs.list_jobs will show it. The cause: ${error.message}`,
          )
        })
      if (jid > lastJid) lastJid = jid
      return { jid, minions: minions.sort(), ...(result === 'repeated' && { repeated: true }) }
    },

    async addReport(minion, report, now, event) {
      const { jid, origin, status, retcode, payload } = report
      const name = `${origin} ${jid}${minion}`
      const [result, keptUnder = ''] = await writer
        .write('addReport', (attach) => ({
          ...{ jid, minion, origin, status, retcode, now, outbox },
          claimed: provesClaim(report),
          ownHighstate: isOwnHighstate(report),
          endedAt: endOfRun(report, now),
          payload: attach(codec.lock(payload)),
          event: event && attach(codec.lock(event)),
          proposed: propose(),
          job: jobBody(jobFromReport(report, minion, now), codec, attach),
        }))
        .catch((error: unknown) => {
          if (error instanceof OutcomeUnknown) unconfirmed.set(name, true)
          throw error
        })
      if (result === 'refused') return result
      const wasUnconfirmed = unconfirmed.delete(name)
      return wasUnconfirmed || result === 'stored' ? { jid: keptUnder } : 'ignored'
    },

    release: (jid, minions, expires) =>
      writer.write('release', () => ({ jid, minions: [...new Set(minions)], expires })),

    async cancel(jid) {
      const affected = await writer.write('cancel', () => ({ jid, now: clock.now() }))
      const [withdrawn = [], stopping = []] = ['q', 'r'].map((letter) =>
        affected.filter((each) => each.startsWith(letter)).map((each) => ({ jid, minion: each.slice(1) })),
      )
      return { withdrawn, stopping }
    },

    async withdraw(deliveries, status) {
      const byJob = new Map<string, Set<string>>()
      for (const { jid, minion } of deliveries) remember(byJob, jid, () => new Set()).add(minion)
      const withdrawals = Array.from(byJob, async ([jid, minions]) => {
        const ended = await writer.write('withdraw', () => ({ jid, minions: [...minions], status, now: clock.now() }))
        return ended.map((minion) => ({ jid, minion }))
      })
      return (await Promise.all(withdrawals)).flat()
    },

    async clearOutbox(deliveries) {
      await writer.write('clearOutbox', () => ({ deliveries: deliveries.map(joinDelivery) }))
    },
  }
}

export function jobBody(job: NewJob, codec: Codec, attach: Parameters<WriteBody>[0]): object {
  const { createdAt, user, lenient, cause } = job
  const { call, details } = codec.lockJob(job)
  return {
    call: attach(call),
    details: attach(details),
    createdAt,
    user,
    lenient,
    parent: cause?.parent,
    highstate: isHighstate(job),
  }
}
