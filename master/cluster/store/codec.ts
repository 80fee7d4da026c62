import { createHmac } from 'node:crypto'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { MineEntry, MineFinding } from '../../../shared/protocol/mine.ts'
import { Vault } from '../../../shared/system/crypto/vault.ts'
import {
  DEFAULT_KEY_ALGORITHM,
  type Highstate,
  type JobRecord,
  type KeyAlgorithm,
  type KeyRecord,
  type KeyState,
  type NewJob,
  type StoredRecord,
} from '../../core/store.ts'
import { numberOrNull } from '../redis/store-layout.ts'

type EncodedCall = Pick<NewJob, 'fun' | 'args'>

/** Turns the store's values into what Redis holds, and back. Nothing that it gives shares memory with a reply. */
export class Codec {
  readonly #vault: Vault

  constructor(private readonly secretKey: Uint8Array) {
    this.#vault = new Vault(secretKey, 'store')
  }

  lock(plain: Uint8Array): Uint8Array {
    return this.#vault.lock(plain)
  }

  unlock(locked: Uint8Array): Uint8Array {
    return new Uint8Array(this.#vault.unlock(locked))
  }

  /** In two parts, because each minion reads the call, and a list target may be as long as the fleet. */
  lockJob(job: NewJob): { call: Uint8Array; details: Uint8Array } {
    const { target, targetType, user, createdAt, expiresAt, lenient, rollout, cause, snapshot } = job
    const details = { target, targetType, user, createdAt, expiresAt, lenient, rollout, cause, snapshot }
    return { call: this.lockCall(job), details: this.lock(Buffer.from(JSON.stringify(details))) }
  }

  lockCall({ fun, args }: EncodedCall): Uint8Array {
    return this.lock(pack({ fun, args }))
  }

  call(locked: Uint8Array): EncodedCall {
    const { fun, args } = unpack(this.#vault.unlock(locked)) as EncodedCall
    return { fun, args: new Uint8Array(args) }
  }

  job(jid: string, call: Uint8Array, details: Uint8Array): JobRecord {
    return { jid, ...this.call(call), ...JSON.parse(Buffer.from(this.#vault.unlock(details)).toString()) }
  }

  highstate(minion: string, fields: ReadonlyMap<string, Buffer>): Highstate {
    const bytes = (name: string): Buffer => fields.get(name) ?? Buffer.alloc(0)
    const text = (name: string): string => String(bytes(name))
    return {
      minion,
      jid: text('jid'),
      status: text('status') as Highstate['status'],
      retcode: Number(text('retcode')),
      finishedAt: Number(text('finished_at')),
      endedAt: Number(text('ended_at')),
      user: text('user'),
      createdAt: Number(text('created_at')),
      ...this.call(bytes('call')),
      payload: this.unlock(bytes('payload')),
    }
  }

  lockMineEntry({ payload, readers }: MineEntry): Uint8Array {
    return this.lock(pack([payload, readers ? JSON.stringify(readers) : '']))
  }

  mineFinding(minion: string, name: string, locked: Uint8Array): MineFinding {
    const [payload, readers] = unpack(this.#vault.unlock(locked)) as [Uint8Array, string]
    return { minion, name, payload: new Uint8Array(payload), readers: readers ? JSON.parse(readers) : undefined }
  }

  /** Lets a script compare values that it cannot read, and tells a reader of Redis nothing else about them. */
  digest(value: Uint8Array): string {
    return createHmac('sha256', this.secretKey).update('brine record v1').update(value).digest('hex')
  }

  record(name: string, stored: Buffer): StoredRecord & { collection: string } {
    const [afterExpiry, afterCollection] = [stored.indexOf(',') + 1, name.indexOf('\n') + 1]
    return {
      collection: name.slice(0, afterCollection - 1),
      key: name.slice(afterCollection),
      value: this.unlock(stored.subarray(stored.indexOf(',', afterExpiry) + 1)),
      expiresAt: numberOrNull(stored.toString('latin1', 0, afterExpiry - 1)),
    }
  }
}

export function hex(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('hex')
}

/** What follows a key's hex in the store. */
export function algorithmSuffix(algorithm = DEFAULT_KEY_ALGORITHM): string {
  return algorithm === DEFAULT_KEY_ALGORITHM ? '' : `,${algorithm}`
}

export function parseKey(id: string, stored: Buffer): KeyRecord {
  const [state, publicKey = '', algorithm = DEFAULT_KEY_ALGORITHM] = String(stored).split(',')
  return {
    id,
    state: state as KeyState,
    publicKey: new Uint8Array(Buffer.from(publicKey, 'hex')),
    algorithm: algorithm as KeyAlgorithm,
  }
}
