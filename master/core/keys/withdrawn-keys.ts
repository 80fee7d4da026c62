// Salt's folders go on listing a key that has been withdrawn here. These records stop an import from accepting it again.
import { createHash } from 'node:crypto'
import type { MinionKey, Store } from '../store.ts'

const COLLECTION = 'withdrawn-salt-keys-v1'

export async function noteWithdrawn(store: Pick<Store, 'putRecord'>, key: MinionKey): Promise<void> {
  await store.putRecord(COLLECTION, nameOf(key), Buffer.from(key.id))
}

/** The key may have been accepted again since. */
export async function wasWithdrawn(store: Pick<Store, 'record'>, key: MinionKey): Promise<boolean> {
  return (await store.record(COLLECTION, nameOf(key))) !== undefined
}

function nameOf({ id, publicKey }: MinionKey): string {
  return createHash('sha256').update(`${id}\0`).update(publicKey).digest('hex')
}
