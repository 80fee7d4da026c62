import { hash } from 'node:crypto'
import { describeError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { asLatin1, type Secret } from '../../../shared/secrets/forms.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { Store } from '../../core/store.ts'
import type { MinionServices } from '../services.ts'
import type { TaskThread } from './threads.ts'

const COLLECTION = 'salt-served-secrets-v1'
/** Of secrets that are no longer in a minion's pillar. */
const MAX_EARLIER_BYTES = 256 * 1024

interface Stored {
  /** What was secret under other `secret_keys` need not be now. As JSON. */
  readonly keys: string
  /** The most recently served first. */
  readonly secrets: readonly Secret[]
}

interface Setup extends Pick<MinionServices, 'pillar' | 'grains'> {
  readonly store: Pick<Store, 'record' | 'putRecord' | 'deleteRecord'>
  readonly ring: Pick<KeyRing, 'events'>
  readonly thread: TaskThread
  readonly secretKeys: readonly string[]
  readonly log: Logger
}

/**
 * The secrets in the pillar that each Salt minion has been served. Such a minion masks nothing, so the master masks its
 * results and events with these. They are in the store, for a restarted master and for the others of a cluster.
 */
export class ServedSecrets {
  /** A digest of what was last noted for each minion, so that an unchanging pillar costs the store nothing. */
  readonly #noted = new Map<string, string>()
  readonly #keys: string

  constructor(private readonly setup: Setup) {
    const { ring, store, log } = setup
    this.#keys = JSON.stringify(setup.secretKeys)
    ring.events.on('revoked', (id) => {
      this.#noted.delete(id)
      store
        .deleteRecord(COLLECTION, id)
        .catch((error: unknown) => log.warning(`cannot forget the secrets of ${id}: ${describeError(error)}`))
    })
  }

  /** For secrets that the minion is given beside its pillar. To be awaited before it is. */
  async add(id: string, given: readonly Secret[]): Promise<void> {
    if (given.length === 0) return
    const all = [...given, ...(await this.of(id))]
    await this.note(id, [...new Map(all.map((secret) => [asLatin1(secret), secret])).values()])
  }

  /** To be awaited before the minion is given them. */
  async note(id: string, served: readonly Secret[]): Promise<void> {
    const digest = hash('sha256', pack(served))
    while (this.#noted.get(id) !== digest) {
      const record = await this.setup.store.record(COLLECTION, id)
      const secrets = withEarlier(served, this.#secretsIn(record?.value) ?? [])
      const value = pack({ keys: this.#keys, secrets } satisfies Stored)
      const isUnchanged = record !== undefined && Buffer.compare(record.value, value) === 0
      if (isUnchanged || (await this.setup.store.putRecord(COLLECTION, id, value, { expected: record?.value ?? null })))
        this.#noted.set(id, digest)
    }
  }

  async of(id: string): Promise<readonly Secret[]> {
    return this.#secretsIn((await this.setup.store.record(COLLECTION, id))?.value) ?? this.#compile(id)
  }

  #secretsIn(value: Uint8Array | undefined): readonly Secret[] | undefined {
    const stored = value && (unpack(value) as Stored)
    return stored?.keys === this.#keys ? stored.secrets : undefined
  }

  /** For a minion that still has the pillar which salt-master gave it. */
  async #compile(id: string): Promise<readonly Secret[]> {
    const { grains: cache, pillar: requests, thread, log } = this.setup
    const [grains, areKnown] = [cache.of(id), cache.has(id)]
    try {
      const pillar = await requests.answer({ id, grains, query: {}, ticket: `masking/${areKnown}` })
      const secrets = await thread.run('findSecrets', { pillar, grains: encodeValue(grains) })
      if (areKnown) await this.note(id, secrets)
      return secrets
    } catch (error) {
      if (hasCode(error, 'unavailable')) throw error
      log.warning(`what ${id} sends is masked only by name and form, since its pillar does not compile`)
      return []
    }
  }
}

function withEarlier(served: readonly Secret[], earlier: readonly Secret[]): Secret[] {
  const all = new Map(served.map((secret) => [asLatin1(secret), secret]))
  let room = MAX_EARLIER_BYTES
  for (const secret of earlier) {
    if (all.has(asLatin1(secret)) || secret.length > room) continue
    room -= secret.length
    all.set(asLatin1(secret), secret)
  }
  return [...all.values()]
}
