import { createPrivateKey } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isSameKey, type KeyRing } from '../../core/keys/key-ring.ts'
import { kindOf } from '../../core/keys/key-text.ts'
import { wasWithdrawn } from '../../core/keys/withdrawn-keys.ts'
import type { KeyRecord, KeyState, Store } from '../../core/store.ts'
import { readKeyPair, type SaltKeyPair, writeKeyPair } from './master-keys.ts'

/** Where an id is in several of Salt's folders, Salt goes by the first of these. */
const PRECEDENCE: readonly KeyState[] = ['rejected', 'accepted', 'pending', 'denied']

export interface SaltImport {
  readonly pair: SaltKeyPair
  readonly keys: readonly KeyRecord[]
  /** Replace a key pair even though accepted minions may trust it. */
  readonly replaceKeyPair: boolean
  readonly dryRun: boolean
}

export interface ImportReport {
  /** `signing` means that the pair is the same, and its signing key or signature is new. */
  readonly keyPair: 'imported' | 'unchanged' | 'replaced' | 'signing'
  readonly imported: readonly KeyRecord[]
  readonly unchanged: number
  readonly skipped: readonly { readonly key: KeyRecord; readonly reason: string }[]
}

interface ImportSetup {
  readonly store: Store
  readonly ring: KeyRing
  readonly isRunning: boolean
}

/** Each write stands by itself, so an import that is cut short is finished by running it again. */
export async function importSaltKeys(request: SaltImport, setup: ImportSetup): Promise<ImportReport> {
  // The pair goes first: a minion that is accepted under another pair refuses the master.
  const keyPair = await importKeyPair(request, setup)
  const { ring, store } = setup
  const withdrawn = new Set<KeyRecord>()
  const toAccept = request.keys.filter((key) => key.state === 'accepted' && !ring.accepts(key))
  await Promise.all(
    toAccept.map(async (key) => {
      if (await wasWithdrawn(store, key)) withdrawn.add(key)
    }),
  )
  const { added, decided, unchanged, skipped } = planKeys(request.keys, ring.list(), withdrawn)
  if (request.dryRun) return { keyPair, imported: [...added, ...decided], unchanged, skipped }

  const imported: KeyRecord[] = []
  const note = (key: KeyRecord, isDone: boolean): void => {
    if (isDone) imported.push(key)
    else skipped.push({ key, reason: 'the key of this id changed meanwhile' })
  }
  await Promise.all([
    ...added.map(async (key) => note(key, (await ring.add(key)) === key.state)),
    ...decided.map(async (key) => note(key, await ring.move({ ...key, state: 'pending' }, key.state))),
  ])
  return { keyPair, imported, unchanged, skipped }
}

async function importKeyPair(
  { pair, replaceKeyPair, dryRun }: SaltImport,
  { store, ring, isRunning }: ImportSetup,
): Promise<ImportReport['keyPair']> {
  const stored = await readKeyPair(store)
  async function write(wanted: SaltKeyPair): Promise<void> {
    if (dryRun || (await writeKeyPair(store, wanted, stored))) return
    throw new BrineError('failed', "the master's key pair for Salt minions changed meanwhile; try again")
  }

  if (stored === undefined) {
    await write(pair)
    return 'imported'
  }
  const held = stored.pair
  if (
    createPrivateKey(held.privateKey).equals(createPrivateKey(pair.privateKey)) &&
    held.publicKey === pair.publicKey
  ) {
    const { signingKey = held.signingKey, signature = held.signature } = pair
    if (signingKey === held.signingKey && signature === held.signature) return 'unchanged'
    await write({ ...held, signingKey, signature })
    return 'signing'
  }
  const trusting = ring.list().find((key) => key.state === 'accepted' && kindOf(key) === 'salt')
  if (trusting !== undefined && !replaceKeyPair) {
    throw new BrineError(
      'failed',
      `the master has another key pair for Salt minions, and accepted ones such as ${trusting.id} may trust it. Add --replace-key-pair to replace it, after which any that do will refuse the master`,
    )
  }
  if (isRunning) {
    throw new BrineError(
      'failed',
      'the running master has another key pair for Salt minions. Stop it (in a cluster, every master), and import again',
    )
  }
  await write(pair)
  return 'replaced'
}

/** No decision made in Brine is undone. Only a key that is pending here takes the one that Salt made about it. */
function planKeys(offered: readonly KeyRecord[], present: readonly KeyRecord[], withdrawn: ReadonlySet<KeyRecord>) {
  const placeOf = ({ id, state }: KeyRecord): string => `${state === 'denied' ? 'denied' : 'main'} ${id}`
  const places = new Map(present.map((key) => [placeOf(key), key]))
  const added: KeyRecord[] = []
  const decided: (KeyRecord & { state: 'accepted' | 'rejected' })[] = []
  const skipped: ImportReport['skipped'][number][] = []
  let unchanged = 0
  for (const key of offered.toSorted((a, b) => PRECEDENCE.indexOf(a.state) - PRECEDENCE.indexOf(b.state))) {
    const { state } = key
    const main = places.get(placeOf({ ...key, state: 'pending' }))
    const held = isSameKey(main, key) ? main : places.get(placeOf(key))
    if (withdrawn.has(key)) skipped.push({ key, reason: 'it has been withdrawn in Brine' })
    else if (held === undefined) {
      added.push(key)
      places.set(placeOf(key), key)
    } else if (!isSameKey(held, key)) {
      const other = kindOf(held) === 'brine' ? 'a Brine key' : 'another key'
      skipped.push({ key, reason: `the id has ${other}, which is ${held.state}` })
    } else if (held.state === state) unchanged++
    else if (held.state === 'pending' && (state === 'accepted' || state === 'rejected')) {
      decided.push({ ...key, state })
      places.set(placeOf(key), key)
    } else skipped.push({ key, reason: `the same key is ${held.state}` })
  }
  return { added, decided, unchanged, skipped }
}
