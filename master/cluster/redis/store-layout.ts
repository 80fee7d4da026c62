import type { JobStatus } from '../../../shared/protocol/job.ts'
import type { DeliveryKey } from '../../core/store.ts'
import type { DeliveryState } from '../../store/contents.ts'
import { redisKey } from './keys.ts'

/**
 * What is under this prefix. "Locked" is in the vault's form. A sorted set whose scores are all 0 is in byte order.
 *
 *     keys, denied       hash    id -> "STATE,PUBLIC KEY IN HEX", and ",ALGORITHM" unless that is x25519
 *     grains             hash    id -> locked grains
 *     sightings          hash    id -> time
 *     mine:ID            hash    name -> locked entry
 *     last-highstates    hash    id -> JID
 *     highstate:ID       hash    that run's locked call and payload, how it ended, and the key that the minion had
 *     totals             hash    last_jid, job_bytes, and indexed_jid: `activity` has all jobs up to that. For the
 *                                event log: last_event, dropped_event and event_bytes
 *     jobs               sorted  JID
 *     job:JID            hash    locked call and details, what filters need, and a count of deliveries by status
 *     deliveries:JID     hash    id -> "STATUS,EXPIRES,CANCEL,RETCODE,FINISHED"; no EXPIRES while a rollout holds it
 *     reports:JID        hash    id -> locked payload
 *     outbox             sorted  JID and id, joined
 *     records            hash    "COLLECTION\nKEY" -> "EXPIRES,DIGEST," and the locked value
 *     events             stream  by position: the time, and a locked body with its word, or a JID with an id
 *     event-words        set     the words of the events in the log
 *
 * The rest are indexes, which loading those builds again:
 *
 *     open:ID            sorted  JID of each queued or running delivery
 *     due                sorted  JID and id of each queued delivery, by when it expires
 *     rollouts           set     JID of each job with held deliveries
 *     activity           sorted  JID, by when the job was sent or last ended on a minion
 *     adopted            hash    a report's JID and id -> the JID that it was kept under
 *     once:WORD          string  JID
 *     once-expiries      sorted  WORD, by when it may be forgotten
 *     record-names       sorted  as in records
 *     record-expiries    sorted  the same, by when they expire
 *
 * Masters of the first release may share the store, while a cluster is upgraded. They write neither `activity` nor last
 * highstates, but a hash `highstates` of id -> JID. The clean-up of a later master makes up for both. They log no events,
 * and react to their own.
 */
export const STORE_PREFIX = redisKey('store', '')

const JID_LENGTH = 20

export function parseDeliveryState(text: string): DeliveryState {
  const [status, expiresAt, cancel, retcode, finishedAt] = text.split(',')
  return {
    status: status as JobStatus,
    expiresAt: numberOrNull(expiresAt),
    cancel: cancel === '1',
    retcode: numberOrNull(retcode),
    finishedAt: numberOrNull(finishedAt),
  }
}

export function numberOrNull(text: string | undefined): number | null {
  return text ? Number(text) : null
}

export function joinDelivery({ jid, minion }: DeliveryKey): string {
  return jid + minion
}

export function splitDelivery(joined: string): DeliveryKey {
  return { jid: joined.slice(0, JID_LENGTH), minion: joined.slice(JID_LENGTH) }
}

export function recordName(collection: string, key: string): string {
  return `${collection}\n${key}`
}

/** The fields and values of a hash, which Redis gives as one flat list. */
export function pairs(flat: readonly Buffer[]): [string, Buffer][] {
  return Array.from({ length: flat.length / 2 }, (_, at) => [String(flat[2 * at]), flat[2 * at + 1] as Buffer])
}
